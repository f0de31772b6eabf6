"""Getting, adding and changing a row."""

import datetime
from decimal import Decimal

import pytest
from django import forms
from django.contrib import admin, messages
from django.contrib.admin.models import LogEntry
from django.contrib.sessions.models import Session
from django.http import HttpResponse
from django.shortcuts import redirect

from mcp_wsgi import File
from tests.contrib.office.models import Crate, Folder, Hook, Line, Memo, Shelf, Tag, Word
from tests.contrib.office.office import inline, own_templates

DUE = datetime.datetime(2026, 7, 1, 5, 6, 7, 891011, datetime.UTC)
IN_KOLKATA = "tests.contrib.office.office.in_kolkata"


def stored():
    return Memo.objects.values().get()


def lines():
    return list(Line.objects.order_by("id").values_list("text", "count"))


def test_a_record_has_its_values_fields_and_inlines(office, memo):
    memo.folder = Folder.objects.create(id=5, name="Kitchen")
    memo.save()
    Line.objects.create(id=7, memo=memo, text="Beans")
    shown = {"fields": ["title", "priority", "folder", "pinned"], "readonly_fields": ["pinned"]}
    office.register(Memo, inlines=[inline(Line, fields=["text"])], **shown)
    record = office.do("get", Memo, id=2)
    assert len(record.pop("version")) == 16
    priorities = {"1": "Low", "2": "Normal"}
    assert record == {
        "id": 2,
        "text": "No coffee",
        "values": {
            "title": "No coffee",
            "priority": 2,
            "folder": {"id": 5, "text": "Kitchen"},
            "pinned": False,
        },
        "fields": {
            "title": {"type": "text", "required": True, "label": "Title"},
            "priority": {
                "type": "choice",
                "required": True,
                "label": "Priority",
                "choices": priorities,
            },
            "folder": {
                "type": "id",
                "required": False,
                "label": "Folder",
                "choices": {"5": "Kitchen"},
            },
        },
        "inlines": {
            "line_set": {
                "rows": [{"id": 7, "values": {"text": "Beans"}}],
                "fields": {"text": {"type": "text", "required": True, "label": "Text"}},
                "can": ["view", "add", "change", "delete"],
            }
        },
    }


@pytest.mark.parametrize("body", ["a\nb\r\nc\n", "\n  a ", None, ""])
def test_a_change_alters_only_what_it_names(office, memo, body):
    Memo.objects.update(due=DUE, body=body, slug="a", extra={"a": [1.0, None]}, price="1.5")
    memo.tags.add(Tag.objects.create(name="a"))
    seen = []

    def save_model(self, request, row, form, change):
        seen.append((row.due, row.body))
        row.save()

    office.register(Memo, save_model=save_model)
    before = stored()
    assert office.do("change", Memo, id=2, values={"title": "Tea"})["id"] == 2
    assert stored() == before | {"title": "Tea"} and memo.tags.count() == 1
    assert seen == [(DUE, body)]
    assert "Due" not in LogEntry.objects.get().get_change_message()


def test_what_was_read_can_be_written_back(office, memo):
    folder = Folder.objects.create(name="a")
    Memo.objects.update(due=DUE, folder=folder, scan="a.pdf", price="1.5", extra={"id": 1})
    memo.tags.add(Tag.objects.create(name="a"))
    office.register(Memo)
    before = stored()
    office.do("change", Memo, id=2, values=office.do("get", Memo, id=2)["values"])
    assert (
        stored() == before and LogEntry.objects.get().get_change_message() == "No fields changed."
    )


def test_numbers_and_times_do_not_depend_on_the_users_language(office, memo, settings):
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, IN_KOLKATA]
    settings.USE_THOUSAND_SEPARATOR = True

    class Form(forms.ModelForm):
        price = forms.DecimalField(localize=True, required=False)

    office.register(Memo, form=Form)
    office.do("change", Memo, id=2, values={"price": "1.500", "due": "2026-07-01T17:30:00"})
    assert stored()["price"] == Decimal("1.5")
    assert stored()["due"] == datetime.datetime(2026, 7, 1, 12, tzinfo=datetime.UTC)
    assert office.do("get", Memo, id=2)["values"]["due"] == "2026-07-01T17:30:00+05:30"
    office.do("change", Memo, id=2, values={"due": "2026-07-01T09:00:00Z"})
    assert stored()["due"].hour == 9


def test_an_add_has_its_defaults_and_its_slug(office):
    office.register(Memo, prepopulated_fields={"slug": ["title"]})
    tag = Tag.objects.create(name="a")
    added = office.do("add", Memo, values={"title": "Große Füße!", "tags": [tag.id]})
    memo = Memo.objects.get()
    assert added["id"] == memo.id and "added successfully" in added["messages"][0]
    assert (memo.slug, memo.priority, memo.tags.get()) == ("grosse-fusse", 2, tag)
    assert LogEntry.objects.get().user == office.user and not Session.objects.exists()


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"pinned": "no"}, "pinned: expected true or false"),
        ({"priority": 9}, "which are: 1 (Low), 2 (Normal)"),
        ({"due": "tomorrow"}, "such as 2026-07-01T17:30:00"),
        ({"price": "NaN"}, "expected a number"),
        ({"tags": 1}, "expected a list"),
        ({"title": ["a"]}, "expected text"),
        ({"title": ""}, "title: This field is required."),
        ({"title": "(hidden)"}, "only stands for"),
        ({"slug": "a"}, "cannot be set"),
        ({"body": "a"}, "cannot be set"),
        ({"extra": 1}, "cannot be set"),
        ({"titel": "a"}, "no such field; the fields that can be set are: title, due"),
    ],
)
def test_a_wrong_value_is_an_error_and_changes_nothing(office, memo, values, words):
    class Form(forms.ModelForm):
        body = forms.CharField(disabled=True, required=False)
        extra = forms.JSONField(widget=forms.HiddenInput, required=False)

    fields = ["title", "slug", "body", "due", "price", "pinned", "priority", "tags", "extra"]
    office.register(Memo, form=Form, fields=fields, readonly_fields=["slug"])
    before = stored()
    assert words in office.refusal("change", Memo, id=2, values=values)
    assert stored() == before and not LogEntry.objects.exists()


def test_a_stored_value_outside_the_choices_is_not_lost(office, memo):
    Memo.objects.update(priority=7)
    office.register(Memo)
    assert "priority: its stored value" in office.refusal(
        "change", Memo, id=2, values={"title": "a"}
    )
    office.do("change", Memo, id=2, values={"title": "a", "priority": "Low"})
    assert stored()["priority"] == 1


@pytest.mark.parametrize("key", ["a/b?c#d_2F é", "add", "1/delete", "%41", "..", "a/history"])
def test_each_key_reaches_its_own_row(office, key):
    Word.objects.bulk_create(Word(each) for each in (key, "1", "a", "A"))
    office.register(Word)
    assert office.do("get", Word, id=key)["id"] == key
    office.do("change", Word, id=key, values={"meaning": "it"})
    assert Word.objects.get(meaning="it").word == key
    office.do("delete", Word, ids=[key])
    assert sorted(Word.objects.values_list("word", flat=True)) == ["1", "A", "a"]


def test_inline_rows_are_added_changed_and_deleted(office, memo):
    kept, changed, gone = (Line.objects.create(memo=memo, text=text) for text in " abc"[1:])
    office.register(Memo, inlines=[inline(Line, extra=1)])
    rows = [{"id": changed.id, "values": {"count": 5}}, {"id": gone.id, "delete": True}]
    rows += [{"values": {"text": "d"}}, {"values": {"text": "e", "count": 2}}]
    office.do("change", Memo, id=2, inlines={"line_set": rows})
    assert lines() == [(kept.text, 1), ("b", 5), ("d", 1), ("e", 2)]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([{"values": {"text": str(n)}} for n in range(4)], "4 rows at most"),
        ([{"values": {"count": 3}}], "text: This field is required."),
        ([{"values": {"count": 1}}], "only its defaults"),
        ([{"id": 99, "delete": True}], "the ids are: 7"),
        ([{"id": 7, "delete": True}], "you may not delete"),
    ],
)
def test_a_wrong_inline_row_is_an_error(office, memo, rows, words):
    Line.objects.create(id=7, memo=memo, text="a")
    office.register(Memo, inlines=[inline(Line, max_num=4, can_delete=False)])
    assert words in office.refusal("change", Memo, id=2, inlines={"line_set": rows})
    assert "there are: line_set" in office.refusal("change", Memo, id=2, inlines={"lines": rows})
    assert lines() == [("a", 1)]


def test_a_file_is_given_kept_and_cleared(office, memo):
    office.register(Memo)
    office.do("change", Memo, id=2, values={"scan": File("bill.pdf", b"%PDF\xff")})
    office.do("change", Memo, id=2, values={"title": "a"})
    name = office.do("get", Memo, id=2)["values"]["scan"]
    assert name.startswith("bill") and Memo.objects.get().scan.read() == b"%PDF\xff"
    assert "no path or address" in office.refusal("change", Memo, id=2, values={"scan": "/etc/a"})
    office.do("change", Memo, id=2, values={"scan": None})
    assert stored()["scan"] == ""


def test_a_user_who_may_only_view_sees_the_values_and_cannot_save(office, memo, staff):
    office.register(Memo, fields=["title", "priority"])
    office.user = staff("view_memo")
    record = office.do("get", Memo, id=2)
    assert record["values"] == {"title": "No coffee", "priority": 2} and not record["fields"]
    assert "no Save button" in office.refusal("change", Memo, id=2, values={"title": "a"})
    assert "permission" in office.refusal("add", Memo, values={"title": "a"})


def test_the_page_says_what_is_on_it_and_what_is_sent(office, memo, settings):
    page = """
        <form id="f" method="post">{{ adminform.form.title }}
        <input type="hidden" name="mark" value="yes"></form>
        <button form="f" name="_save">Save</button>"""
    own_templates(settings, {"admin/office/memo/change_form.html": page})

    def save_model(self, request, row, form, change):
        row.title += request.POST["mark"]
        row.save()

    office.register(Memo, fields=["title", "price"], save_model=save_model)
    assert office.do("get", Memo, id=2)["values"] == {"title": "No coffee"}
    office.do("change", Memo, id=2, values={"title": "a"})
    assert stored()["title"] == "ayes"


def test_a_form_that_leads_out_of_the_admin_is_not_sent(office, memo, settings):
    page = '<form method="post" action="/pay/"><button name="_save">Save</button></form>'
    own_templates(settings, {"admin/office/memo/change_form.html": page})
    office.register(Memo, fields=["title"])
    assert "leads out of the admin" in office.refusal("change", Memo, id=2)


@pytest.mark.parametrize("message", ["The month is closed.", ""])
def test_a_view_that_redirects_without_saving_has_refused(office, memo, message):
    class Closed(admin.ModelAdmin):
        def change_view(self, request, *args, **kwargs):
            if request.method == "GET":
                return super().change_view(request, *args, **kwargs)
            messages.error(request, message)
            return redirect("admin:index")

    office.register(Memo, Closed)
    assert (message or "has not saved") in office.refusal("change", Memo, id=2)


def test_the_history_tells_who_changed_what(office, memo):
    office.register(Memo)
    office.do("change", Memo, id=2, values={"title": "Tea"})
    [entry] = office.do("get", Memo, id=2, history=True)["history"]
    assert (entry["user"], entry["change"]) == ("root", "Changed Title.")


def test_a_large_record_keeps_to_the_budget_and_says_so(office, memo):
    Memo.objects.update(body="x" * 200_000)
    office.register(Memo)
    result = office.call("get", Memo, id=2)
    assert len(result.text) <= 50_000 and "body" in result.structured["more"]
    office.do("change", Memo, id=2, values={"title": "a"})
    assert len(stored()["body"]) == 200_000


def test_a_change_asks_in_words_if_told_to(office, memo, staff):
    bob = staff(name="bob")
    office.register(Memo, inlines=[inline(Line)])
    office.options["confirm"] = True
    office.answer = lambda: False
    change = {"values": {"priority": 1, "owner": bob.id}}
    change["inlines"] = {"line_set": [{"values": {"text": "Beans"}}]}
    assert "declined" in office.refusal("change", Memo, id=2, **change)
    assert office.asked[0].splitlines() == [
        "Change memo 2, “No coffee”?",
        "Priority: Normal → Low",
        "Owner: (none) → “bob”",
        "Add a new line:",
        "  Text: “Beans”",
    ]
    assert stored()["priority"] == 2


@pytest.mark.parametrize(
    ("old", "new"), [({"id": 7, "text": "a"}, {"id": 7, "text": "b"}), ({"on": 1}, {"on": True})]
)
def test_a_small_change_to_json_is_a_change(office, memo, old, new):
    Memo.objects.update(extra=old)
    office.register(Memo)
    office.do("change", Memo, id=2, values={"extra": new})
    assert repr(stored()["extra"]) == repr(new)


def test_an_offset_counts_on_a_site_with_no_time_zones(office, memo, settings):
    settings.USE_TZ = False
    office.register(Memo, fields=["due"])
    office.do("change", Memo, id=2, values={"due": "2026-07-01T17:30:00+05:30"})
    assert stored()["due"] == datetime.datetime(2026, 7, 1, 12)


def test_a_key_cannot_be_changed(office):
    Word.objects.create(word="teh")
    office.register(Word)
    assert "would make a copy" in office.refusal("change", Word, id="teh", values={"word": "the"})


def test_a_slug_is_made_only_for_a_new_row_and_only_if_no_letter_is_lost(office, memo):
    office.register(Memo, prepopulated_fields={"slug": ["title"]})
    assert "slug: give this too" in office.refusal("add", Memo, values={"title": "Привет 2"})
    office.do("change", Memo, id=2, values={"title": "Tea"})
    assert stored()["slug"] == ""


def test_a_value_that_is_kept_as_it_was_blocks_no_change(office):
    Hook.objects.create(id=1, folder=Folder.objects.create(), name="a", email="a@b.example ")
    office.register(Hook)
    office.do("change", Hook, id=1, values={"name": "b"})
    assert Hook.objects.get().email == "a@b.example "


def test_a_new_row_that_only_respells_its_default_is_refused(office):
    Shelf.objects.create(id=1, code="A7")
    office.register(Shelf, inlines=[inline(Crate)])
    rows = {"crate_set": [{"values": {"weight": "0.00"}}]}
    assert "only its defaults" in office.refusal("change", Shelf, id=1, inlines=rows)
    assert "in inlines" in office.refusal("change", Shelf, id=1, values=rows)


def test_an_error_says_if_inline_rows_were_saved_all_the_same(office, memo):
    def save_model(self, request, *_):
        messages.error(request, "Locked.")

    office.register(Memo, save_model=save_model, inlines=[inline(Line)])
    rows = {"line_set": [{"values": {"text": "a"}}]}
    assert "has saved some rows" in office.refusal("change", Memo, id=2, inlines=rows)


def test_the_user_is_not_asked_about_a_value_that_is_sure_to_fail(office):
    office.register(Crate)
    office.options["confirm"] = True
    assert "weight: Ensure" in office.refusal("add", Crate, values={"weight": "-3"})
    assert not office.asked


def test_a_question_tells_namesakes_apart(office, memo):
    Folder.objects.bulk_create(Folder(id=number, name="Misc") for number in (1, 2))
    office.register(Memo)
    office.options["confirm"] = True
    office.do("change", Memo, id=2, values={"folder": 2})
    assert office.asked[0].endswith("→ “Misc” (2)")


def test_a_field_of_several_parts_takes_a_list(office, memo):
    class Pair(forms.MultiWidget):
        def decompress(self, value):
            return value.split("@") if value else [None, None]

    class Appointment(forms.MultiValueField):
        def compress(self, parts):
            return "@".join(map(str, parts))

    class Form(forms.ModelForm):
        parts = forms.IntegerField(), forms.TimeField()
        body = Appointment(parts, widget=Pair([each.widget for each in parts]))

    office.register(Memo, form=Form, fields=["body"])
    for wrong in [7], [7, "17:30+01:00"]:
        assert "body: expected" in office.refusal("change", Memo, id=2, values={"body": wrong})
    office.do("change", Memo, id=2, values={"body": [7, "17:30"]})
    record = office.do("get", Memo, id=2)
    assert record["values"]["body"] == ["7", "17:30:00"]
    assert record["fields"]["body"]["type"] == "[integer, time]"


def test_an_add_ons_pages_are_told_as_they_are(office, memo):
    class AddOn(admin.ModelAdmin):
        def history_view(self, *args, **kwargs):
            return HttpResponse("<p>Version 1, by Ann</p>")

        def add_view(self, request):
            return redirect(f"{request.path}?kind=3")

        def change_view(self, *args, **kwargs):
            return HttpResponse("Our own editor")

    office.register(Memo, AddOn)
    assert office.do("get", Memo, id=2, history=True) == {"page": "Version 1, by Ann"}
    assert 'with the query {"kind": "3"}' in office.refusal("get", Memo)
    assert "the site's own" in office.refusal("get", Memo, id=2)
