"""The list of models, a model's rows, and a field's choices."""

import json

import pytest
from django.conf.urls.i18n import i18n_patterns
from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User
from django.core import mail
from django.shortcuts import redirect
from django.urls import path
from django.utils.html import format_html

from tests.contrib.office.models import Crate, Folder, Line, Memo, Shelf, Tag
from tests.contrib.office.office import inline, own_templates


@pytest.fixture
def memos(db):
    Memo.objects.bulk_create(
        Memo(id=n, title=f"Memo {n:03}", priority=n % 2 + 1) for n in range(1, 131)
    )


def ids(listed):
    return [row["id"] for row in listed["rows"]]


def test_the_models_are_those_that_the_user_may_see(office, staff):
    office.register(Memo)
    office.register(Folder)
    office.user = staff("view_memo", "add_memo")
    expected = {"model": "office.memo", "name": "Memos", "can": ["view", "add"]}
    assert office.do("models") == {"models": [expected]}
    assert "permission" in office.refusal("list", Folder)


def test_the_tools_are_listed_in_under_8_kb(office):
    assert len(tools := office.client().list_tools()) == 8
    assert len(json.dumps(tools)) < 8000


def test_a_list_tells_how_to_search_sort_filter_and_act(office, memo):
    @admin.action(description="Pin them")
    def pin(*_):
        pass

    def loud(row):
        return format_html("<b>{}</b>", row.title + " <&>")

    options = {"search_fields": ["^title"], "list_filter": ["priority"], "actions": [pin]}
    office.register(Memo, list_display=["title", "priority", "pinned", loud], **options)
    row = {"id": 2, "title": "No coffee", "priority": "Normal", "pinned": False}
    assert office.do("list", Memo) == {
        "count": 1,
        "rows": [row | {"loud": "No coffee <&>"}],
        "next_offset": None,
        "search": ["title"],
        "order": ["title", "priority", "pinned"],
        "filters": {
            "priority": {"Low": {"priority__exact": "1"}, "Normal": {"priority__exact": "2"}}
        },
        "actions": {"pin": "Pin them"},
    }


def test_with_no_columns_a_row_has_its_text(office, memo):
    office.register(Memo)
    assert office.do("list", Memo)["rows"] == [{"id": 2, "text": "No coffee"}]


@pytest.mark.parametrize("limit", [1, 7, 25, 100, 200])
def test_following_the_offset_gives_each_row_once(office, memos, limit):
    office.register(Memo, list_display=["title"], list_per_page=30, ordering=["id"])
    seen, offset = [], 100 if limit == 1 else 0
    first = offset + 1
    while offset is not None:
        page = office.do("list", Memo, offset=offset, limit=limit)
        seen, offset = seen + ids(page), page["next_offset"]
    assert seen == list(range(first, 131))
    assert office.do("list", Memo, offset=500) == {"count": 130, "rows": [], "next_offset": None}


def test_search_filters_and_order_go_together(office, memos):
    office.register(Memo, list_display=["title"], search_fields=["title"], list_filter=["priority"])
    asked = {"search": '"Memo 01"', "filters": {"priority__exact": 1}, "order": "-title"}
    assert ids(office.do("list", Memo, **asked)) == [18, 16, 14, 12, 10]
    assert ids(office.do("list", Memo, filters={"id__in": [3, 4]}, order="title")) == [3, 4]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"search": "x"}, "cannot be searched"),
        ({"order": "body"}, "the columns that can are: title"),
        ({"filters": {"nothing": 1}}, "filters.nothing: the model has no such field"),
        ({"filters": {"due__gte": "soon"}}, "filters.due__gte: soon does not suit"),
        ({"filters": {"owner__email": "a"}}, "owner__email not allowed"),
        ({"filters": {"due__year": 2026, "due__gte": "2026-06-01T00:00Z"}}, "beside __year"),
        ({"filters": {"_popup": 1}}, "no filter"),
        ({"filters": {"title": {}}}, "expected text"),
    ],
)
def test_what_the_admin_would_ignore_is_an_error(office, memo, arguments, words, settings):
    settings.ADMINS = [("Root", "root@office.example")]
    office.register(Memo, list_display=["title"], date_hierarchy="due")
    assert words in office.refusal("list", Memo, **arguments)
    assert not mail.outbox


def test_a_value_that_a_sites_own_filter_lacks_is_an_error(office, memo):
    class Age(admin.SimpleListFilter):
        title = parameter_name = "age"

        def lookups(self, *_):
            return [("old", "Old")]

        def queryset(self, request, queryset):
            return queryset.none() if self.value() == "old" else queryset

    office.register(Memo, list_filter=[Age])
    assert office.do("list", Memo, filters={"age": "old"})["count"] == 0
    assert "one of: old" in office.refusal("list", Memo, filters={"age": "new"})


def test_the_admins_queryset_holds(office, memo):
    office.register(Memo, get_queryset=lambda self, request: Memo.objects.exclude(id=2))
    assert office.do("list", Memo)["count"] == 0
    assert "exist" in office.refusal("get", Memo, id=2)


def test_a_column_that_a_template_leaves_out_is_not_shown(office, memo, settings):
    results = '<td class="field-title"></td>'
    own_templates(settings, {"admin/office/memo/change_list_results.html": results})
    office.register(Memo, list_display=["title", "price"])
    assert office.do("list", Memo)["rows"] == [{"id": 2, "title": "No coffee"}]


def test_a_singleton_gives_its_id(office, memo):
    def changelist_view(self, request):
        return redirect("admin:office_memo_change", 2)

    office.register(Memo, changelist_view=changelist_view)
    assert "with the id 2" in office.refusal("list", Memo)


def test_long_rows_keep_to_the_budget_and_lead_on(office, memos):
    Memo.objects.update(body="x" * 1900)
    office.register(Memo, list_display=["body"], ordering=["id"])
    result = office.call("list", Memo, limit=100)
    assert len(result.text) <= 50_000
    assert 10 < result.structured["next_offset"] == len(result.structured["rows"]) < 30


def test_middlewares_redirect_is_told(office, memo, settings):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "tests.contrib.office.office.to_the_terms"]
    office.register(Memo)
    assert "a redirect to /terms/. Nothing was done." in office.refusal("list", Memo)


@pytest.mark.parametrize("widget", ["select", "autocomplete_fields", "raw_id_fields"])
def test_choices_are_found_through_each_widget(office, widget):
    Folder.objects.bulk_create(Folder(id=n, name=f"Folder {n}x") for n in range(1, 61))
    office.register(Folder, search_fields=["name"], ordering=["id"])
    office.register(Memo, **{widget: ["folder"]})
    assert "choices" not in office.do("get", Memo)["fields"]["folder"]
    found = office.do("choices", Memo, field="folder", search="17x")
    assert found == {"choices": {"17": "Folder 17x"}, "more": False}
    assert office.do("choices", Memo, field="folder")["more"]
    office.do("add", Memo, values={"title": "a", "folder": 17})
    assert Memo.objects.get().folder_id == 17


def test_choices_show_no_list_that_the_user_may_not_see(office, staff):
    office.register(User, UserAdmin)
    office.register(Tag)
    office.register(Memo, raw_id_fields=["owner"], inlines=[inline(Line)])
    office.user = staff("add_memo")
    assert "permission" in office.refusal("choices", Memo, field="owner")
    assert "the fields that have are" in office.refusal("choices", Memo, field="title")


def test_a_list_that_makes_its_own_queryset_takes_no_filter(office, memo):
    class Own(ChangeList):
        def get_queryset(self, request):
            return self.root_queryset.order_by("id")

    office.register(Memo, get_changelist=lambda *_: Own)
    assert office.do("list", Memo)["filters"] == {}
    assert "ignores this filter" in office.refusal("list", Memo, filters={"id": 3})


@pytest.mark.parametrize("filters", [{"priority": "Normal"}, {"priority__in": ["Normal", 1]}])
def test_a_filter_takes_the_words_that_the_list_shows(office, memo, filters):
    office.register(Memo)
    assert office.do("list", Memo, filters=filters)["count"] == 1


def test_a_relation_in_a_list_has_the_id_that_its_form_takes(office):
    Crate.objects.create(id=1, shelf=Shelf.objects.create(code="A7"))
    office.register(Crate, list_display=["shelf"])
    assert office.do("list", Crate)["rows"][0]["shelf"]["id"] == "A7"


def test_a_column_named_text_is_not_lost(office, memo):
    Line.objects.create(id=1, memo=memo, text="Beans")
    office.register(Line, list_display=["text", "__str__"])
    assert office.do("list", Line)["rows"] == [{"id": 1, "text": "Beans", "__str__": "Beans"}]


def test_the_admin_may_be_under_a_languages_prefix(office, memo, settings):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, "django.middleware.locale.LocaleMiddleware"]
    office.register(Memo)
    office.open()
    patterns = i18n_patterns(path("admin/", office.site.urls))
    settings.ROOT_URLCONF = type("URLconf", (), {"urlpatterns": patterns})
    assert office.do("change", Memo, id=2, values={"title": "a"})["id"] == 2
