"""Deletes and actions."""

import pytest
from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import ActionForm
from django.contrib.admin.models import LogEntry
from django.http import HttpResponse
from django.shortcuts import redirect

from mcp_wsgi import File
from tests.contrib.office.models import Crate, Delivery, Folder, Line, Memo, Supplier
from tests.contrib.office.office import inline, own_templates


def test_a_delete_asks_with_the_admins_own_preview(office, memo):
    Line.objects.create(memo=memo, text="Beans")
    office.register(Memo)
    assert office.do("delete", Memo, ids=[2])["deleted"] == {"memos": 1, "lines": 1}
    assert office.asked == [
        "Delete memo 2, “No coffee”?\n\nThese go too:\nLine: Beans\nIn all, memos: 1, lines: 1"
    ]
    assert not Line.objects.exists() and LogEntry.objects.get().is_deletion()


def test_it_asks_again_if_more_would_go(office, memo):
    def answer():
        Line.objects.get_or_create(memo=memo, text="Late")
        return len(office.asked) == 1

    office.register(Memo)
    office.answer = answer
    assert "declined" in office.refusal("delete", Memo, ids=[2])
    assert "Late" in office.asked[1] and Memo.objects.exists()


def test_nothing_goes_if_one_row_is_missing_or_protected(office, memo):
    free, used = Folder.objects.create(name="Free"), Folder.objects.create(name="Used")
    Memo.objects.update(folder=used)
    office.register(Folder)
    assert "Memo: No coffee" in office.refusal("delete", Folder, ids=[free.id, used.id])
    assert "Nothing was deleted" in office.refusal("delete", Folder, ids=[free.id, 999])
    assert Folder.objects.count() == 2 and not office.asked


def test_a_user_needs_the_permission_for_all_that_would_go(office, memo, staff):
    Line.objects.create(memo=memo, text="Beans")
    office.register(Memo)
    office.register(Line)
    office.user = staff("delete_memo", "view_memo")
    assert "may not delete: line" in office.refusal("delete", Memo, ids=[2])


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("Ask the manager.", "has no form"),
        ('<form method="post"><input name="why"><input type="submit"></form>', "only a person"),
    ],
)
def test_a_delete_page_of_the_sites_own_is_respected(office, memo, settings, page, words):
    own_templates(settings, {"admin/delete_confirmation.html": page})
    office.register(Memo)
    assert words in office.refusal("delete", Memo, ids=[2]) and Memo.objects.exists()


def test_several_rows_are_one_question(office, memo):
    Memo.objects.create(id=3, title="No tea")
    office.register(Memo)
    assert office.do("delete", Memo, ids=[2, 3, "2"])["deleted"] == {"memos": 2}
    assert office.asked == ["Delete 2 memos?\nmemo 2, “No coffee”\nmemo 3, “No tea”"]


def test_with_confirm_off_nothing_asks(office, memo):
    office.register(Memo)
    office.options["confirm"] = False
    office.do("delete", Memo, ids=[2])
    assert not office.asked


@admin.action(description="Pin them")
def pin(model_admin, request, rows):
    model_admin.message_user(request, f"Pinned {rows.update(pinned=True)}.")


def test_an_action_asks_and_runs_on_its_rows(office, memo):
    Memo.objects.create(id=3, title="No tea")
    office.register(Memo, actions=[pin])
    assert office.do("act", Memo, action="pin", ids=[2]) == {"messages": ["Pinned 1."]}
    assert office.asked == ["Allow “Pin them” on memo 2, “No coffee”?"]
    assert Memo.objects.get(pinned=True).id == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"ids": [2, 99]}, "does not show these: 99"),
        ({"ids": ["x"]}, "form of this model's ids"),
        ({"filters": {"priority": 1}}, "does not show these: 2"),
        ({"action": "delete_selected"}, "the actions are: pin"),
        ({"values": {"a": 1}}, "give its button too"),
    ],
)
def test_a_wrong_action_does_nothing(office, memo, arguments, words):
    office.register(Memo, actions=[pin])
    assert words in office.refusal("act", Memo, **{"action": "pin", "ids": [2], **arguments})
    assert not Memo.objects.get().pinned


def test_an_action_needs_its_permission(office, memo, staff):
    guarded = admin.action(permissions=["change"])(lambda *args: pin(*args))
    guarded.__name__ = "guarded"
    office.register(Memo, actions=[guarded])
    office.user = staff("view_memo")
    assert "the actions are: none" in office.refusal("act", Memo, action="guarded", ids=[2])


def test_an_action_can_fail_lead_on_or_give_a_file(office, memo):
    def fail(_, request, rows):
        messages.error(request, "The printer is off.")

    def lead_on(*_):
        return redirect("/print/2/")

    def export(*_):
        headers = {"Content-Disposition": 'attachment; filename="memos.csv"'}
        return HttpResponse("id\n2\n", "text/csv", headers=headers)

    office.register(Memo, actions=[fail, lead_on, export])
    assert office.refusal("act", Memo, action="fail", ids=[2]) == "The printer is off."
    assert office.do("act", Memo, action="lead_on", ids=[2])["location"] == "/print/2/"
    [file] = office.call("act", Memo, action="export", ids=[2]).files
    assert (file.name, file.data) == ("memos.csv", b"id\n2\n")


def test_an_action_may_have_a_page_of_its_own(office, memo):
    class Renaming(forms.Form):
        title = forms.CharField(max_length=5)

    def rename(model_admin, request, rows):
        form = Renaming(request.POST if "go" in request.POST else None)
        if form.is_valid():
            rows.update(**form.cleaned_data)
            return None
        hidden = '<input type="hidden" name="action" value="rename">'
        hidden += '<input type="hidden" name="_selected_action" value="2">'
        button = '<input type="submit" name="go" value="Rename">'
        return HttpResponse(f'<h1>To what?</h1><form method="post">{form}{hidden}{button}</form>')

    office.register(Memo, actions=[rename])
    call = {"action": "rename", "ids": [2]}
    page = office.do("act", Memo, **call)
    assert page["fields"] == {"title": {"type": "text", "required": True, "label": "Title"}}
    assert page["buttons"] == ["Rename"] and "To what?" in page["page"]
    assert "buttons are: Rename" in office.refusal("act", Memo, **call, button="Go")
    too_long = office.refusal("act", Memo, **call, button="Rename", values={"title": "Too long"})
    assert "at most 5 characters" in too_long
    office.do("act", Memo, **call, button="Rename", values={"title": "Tea"})
    assert Memo.objects.get().title == "Tea"
    assert office.asked[-1].endswith("Title: “Tea”\nThen press “Rename”")


def test_the_lists_own_form_may_have_fields_for_an_action(office, memo):
    class WithPriority(ActionForm):
        priority = forms.ChoiceField(choices=[(2, "Normal"), (1, "Low")])
        price = forms.DecimalField(required=False)

    def rank(_, request, rows):
        rows.update(priority=request.POST["priority"])

    office.register(Memo, actions=[rank], action_form=WithPriority)
    assert office.do("list", Memo)["action_fields"].keys() == {"priority", "price"}
    ranking = {"action": "rank", "ids": [2]}
    assert "price: Enter a number" in office.refusal(
        "act", Memo, **ranking, values={"price": "1,5"}
    )
    office.do("act", Memo, **ranking)
    assert office.asked == ["Allow “Rank” on memo 2, “No coffee”?\nPriority: “Normal”"]
    office.do("act", Memo, **ranking, values={"priority": "Low"})
    assert Memo.objects.get().priority == 1


def test_a_row_that_the_site_has_kept_is_not_told_as_deleted(office, memo):
    office.register(Memo, delete_model=lambda _, request, row: messages.warning(request, "In use."))
    assert office.refusal("delete", Memo, ids=[2]).endswith("In use.")


def test_a_row_that_is_only_marked_is_told_as_such(office, memo):
    office.register(Memo, delete_model=lambda *_: Memo.objects.update(pinned=True))
    assert "marked as deleted" in office.do("delete", Memo, ids=[2])["messages"][-1]


def test_deleting_an_inline_row_asks_with_all_that_goes(office):
    delivery = Delivery.objects.create(id=4, supplier=Supplier.objects.create(id=1, name="Acme"))
    Crate.objects.create(name="Gold", delivery=delivery)
    office.register(Supplier, inlines=[inline(Delivery)])
    office.do("change", Supplier, id=1, inlines={"delivery_set": [{"id": 4, "delete": True}]})
    assert office.asked[0].endswith("\n  This goes too: Crate: Gold") and not Crate.objects.exists()


def test_each_kind_of_input_on_an_actions_page(office, memo):
    class Mailing(forms.Form):
        is_urgent = forms.BooleanField(required=False)
        to = forms.MultipleChoiceField(choices=[("a", "Ann"), ("b", "Bo")])
        by = forms.ChoiceField(choices=[(1, "Post"), (2, "Mail")], widget=forms.RadioSelect)
        letter = forms.FileField()

    def send(_, request, rows):
        form = Mailing(request.POST, request.FILES)
        if form.is_valid():
            sent.append(form.cleaned_data | {"letter": form.cleaned_data["letter"].read()})
            return None
        hidden = '<input type="hidden" name="action" value="send">'
        hidden += '<input type="hidden" name="_selected_action" value="2">'
        return HttpResponse(f'<form method="post">{Mailing()}{hidden}<button>Go</button></form>')

    sent = []
    office.register(Memo, actions=[send])
    call = {"action": "send", "ids": [2]}
    fields = office.do("act", Memo, **call)["fields"]
    assert [each["type"] for each in fields.values()] == [
        "boolean",
        "list of choices",
        "choice",
        "file",
    ]
    wrong = {"is_urgent": "no", "to": ["c"], "by": {}, "cc": "a"}
    assert office.refusal("act", Memo, **call, button="Go", values=wrong).count("\n- ") == 4
    values = {"is_urgent": True, "to": ["a", "Bo"], "by": "Mail", "letter": File("a.txt", b"Hi")}
    office.do("act", Memo, **call, button="Go", values=values)
    assert sent == [{"is_urgent": True, "to": ["a", "b"], "by": "2", "letter": b"Hi"}]
    assert "Letter: the file “a.txt”" in office.asked[-1]
