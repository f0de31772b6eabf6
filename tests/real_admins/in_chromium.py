"""Jobs in which a page's scripts change what is sent, and one with a page of its own."""

from django.core.handlers.wsgi import WSGIHandler

from tests.support.browser import browser_page
from tests.support.web import in_a_thread

from .addons.models import Book, Exported, Guarded, Section, Versioned
from .jobs import Job


def jobs(client):
    """Yields each with its model."""
    book, section = Book.objects.first(), Section.objects.first()
    keyword, source = Guarded.objects.last(), Versioned.objects.last()

    def by_hand(path, steps):
        def work():
            with in_a_thread(WSGIHandler()) as site, browser_page(1400, 1400) as page:
                cookie = {"name": "sessionid", "value": client.cookies["sessionid"].value}
                page.context.add_cookies([cookie | {"url": site}])
                page.goto(f"{site}/admin/addons/{path}")
                return steps(page)

        return work

    def save(page):
        page.click("[name=_save]")
        page.wait_for_selector(".messagelist .success")

    def type_a_name(page):
        page.locator("#id_name").press_sequentially("Größe & Maße, à la carte")
        save(page)

    def choose(page):
        page.dblclick(f"#id_keywords_from [value='{keyword.pk}']")
        page.click(".field-source .select2-selection")
        page.click(f".select2-results__option:text-is('{source}')")
        save(page)

    def add_a_section_with_an_item(page):
        page.locator(".djn-add-handler.djn-model-addons-section").last.click()
        page.fill("[name=section_set-2-name]", "New")
        page.click("#section_set-2-item_set-group .djn-add-handler")
        page.fill("[name=section_set-2-item_set-0-name]", "Inner")
        save(page)

    def add_an_item(page):
        page.click("#section_set-0-item_set-group .djn-add-handler")
        page.fill("[name=section_set-0-item_set-2-name]", "Third")
        save(page)

    def export(page):
        page.check("[name=_selected_action][value='1']")
        page.select_option("[name=action]", "export_admin_action")
        page.click("[name=index]")
        page.select_option("[name=format]", label="csv")
        with page.expect_download() as download:
            page.click("#content [type=submit]")
        return download.value.path().read_bytes()

    assert section.book == book
    change = f"book/{book.pk}/change/"
    named = {"values": {"name": "Größe & Maße, à la carte"}}
    yield Book, Job("add", named, by_hand("book/add/", type_a_name))
    chosen = {"keywords": [*book.keywords.values_list("pk", flat=True), keyword.pk]}
    chosen = {"id": book.pk, "values": chosen | {"source": source.pk}}
    yield Book, Job("change", chosen, by_hand(change, choose))
    rows = {"section_set": [{"values": {"name": "New"}}]}
    rows["section_set-2-item_set"] = [{"values": {"name": "Inner"}}]
    nested = {"id": book.pk, "inlines": rows}
    yield Book, Job("change", nested, by_hand(change, add_a_section_with_an_item))
    third = {"id": book.pk, "inlines": {"section_set-0-item_set": [{"values": {"name": "Third"}}]}}
    yield Book, Job("change", third, by_hand(change, add_an_item))
    as_csv = {"action": "export_admin_action", "ids": [1], "values": {"format": "csv"}}
    yield Exported, Job("act", as_csv | {"button": "Submit"}, by_hand("exported/", export))
