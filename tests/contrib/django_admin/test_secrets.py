"""A secret leaves by no way."""

import pytest
from django import forms
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import User
from django.core import serializers
from django.http import HttpResponse
from rest_framework.authtoken.admin import TokenAdmin
from rest_framework.authtoken.models import Token, TokenProxy

from tests.contrib.office.models import Crate, Delivery, Folder, Hook, Memo, Supplier
from tests.contrib.office.office import inline

KEY, PIN, IBAN = "sk-0123456789", "4711-4711", "DE0212030000"


class SupplierForm(forms.ModelForm):
    pin = forms.CharField(widget=forms.PasswordInput, required=False)


def as_text(_, request, rows):
    return HttpResponse(str(list(rows.values())), "text/csv")


def as_bytes(_, request, rows):
    return HttpResponse(b"PK\xff\x00" + KEY.encode(), "application/zip")


@pytest.fixture
def supplier(office):
    columns = ["__str__", "api_key", "pin", "iban", lambda row: f"{row.pin}!"]
    options = {"search_fields": ["name", "api_key"], "list_filter": ["api_key", "name"]}
    office.register(
        Supplier, form=SupplierForm, list_display=columns, actions=[as_text, as_bytes], **options
    )
    office.register(Delivery, list_display=["supplier"], list_filter=["supplier"])
    office.options |= {"hidden_fields": ["office.supplier.iban"], "confirm": True}
    row = Supplier.objects.create(id=1, name="Acme", api_key=KEY, pin=PIN, iban=IBAN)
    Delivery.objects.create(id=901, supplier=row)
    return row


@pytest.mark.parametrize(
    ("tool", "model", "arguments"),
    [
        ("list", Supplier, {}),
        ("list", Delivery, {}),
        ("get", Supplier, {"id": 1}),
        ("get", Delivery, {"id": 901}),
        ("get", Delivery, {}),
        ("choices", Delivery, {"field": "supplier"}),
        ("add", Delivery, {"values": {"supplier": 1}}),
        ("change", Supplier, {"id": 1, "values": {"name": "Bolt"}}),
        ("change", Delivery, {"id": 901}),
        ("delete", Supplier, {"ids": [1]}),
        ("delete", Delivery, {"ids": [901]}),
        ("act", Supplier, {"action": "as_text", "ids": [1]}),
    ],
)
def test_no_result_or_question_shows_one(office, supplier, tool, model, arguments):
    result = office.call(tool, model, **arguments)
    everything = str([result, office.asked, [file.data for file in result.files]])
    assert not result.is_error and "(hidden)" in everything
    assert [each for each in (KEY, PIN, IBAN) if each in everything] == []


@pytest.mark.parametrize(
    ("model", "arguments"),
    [
        (Supplier, {"search": "sk-0"}),
        (Supplier, {"order": "api_key"}),
        (Supplier, {"filters": {"api_key__startswith": "s"}}),
        (Supplier, {"filters": {"iban__gt": "D"}}),
        (Delivery, {"filters": {"supplier__pin__gt": "4"}}),
    ],
)
def test_none_can_be_probed(office, supplier, model, arguments):
    assert next(iter(arguments)) in office.refusal("list", model, **arguments)


def test_a_search_among_choices_cannot_probe_one(office, supplier):
    assert office.do("choices", Delivery, field="supplier", search="sk-0")["choices"] == {}


def test_one_is_kept_unless_a_new_one_is_given(office, supplier):
    values = office.do("get", Supplier, id=1)["values"]
    assert values == {"name": "Acme", **dict.fromkeys(("api_key", "pin", "iban"), "(hidden)")}
    office.do("change", Supplier, id=1, values=values | {"name": "Bolt"})
    assert Supplier.objects.values_list("api_key", "pin", "iban").get() == (KEY, PIN, IBAN)
    said = office.do("change", Supplier, id=1, values={"api_key": "sk-new-one"})
    assert Supplier.objects.get().api_key == "sk-new-one"
    assert "sk-new-one" not in str([said, office.asked])


def test_a_binary_export_of_rows_with_secrets_is_withheld(office, supplier):
    assert "such as CSV" in office.refusal("act", Supplier, action="as_bytes", ids=[1])


def test_a_field_can_be_shown_on_purpose(office, supplier):
    office.options["shown_fields"] = ["office.supplier.api_key"]
    assert office.do("get", Supplier, id=1)["values"]["api_key"] == KEY


def test_a_password_hash_is_not_shown(office, staff):
    office.register(User, UserAdmin)
    office.user = staff("view_user")
    office.user.set_password("pw")
    office.user.save()
    assert office.do("get", User, id=office.user.id)["values"]["password"] == "(hidden)"


def test_a_token_is_not_shown_when_its_user_is_deleted(office, staff):
    token = Token.objects.create(user=staff())
    office.register(User, UserAdmin)
    office.options["write"] = [User]
    office.do("delete", User, ids=[token.user_id])
    assert "Token: (hidden)" in office.asked[0]


def test_tokens_that_are_named_go_by_their_user(office):
    token = Token.objects.create(user=office.user)
    office.register(TokenProxy, TokenAdmin)
    office.models = [TokenProxy]
    listed = office.do("list", TokenProxy)
    record = office.do("get", TokenProxy, id=listed["rows"][0]["id"])
    assert str(listed["rows"][0]["id"]) == str(office.user.id)
    assert token.key not in str([listed, record])


def shown_by(result):
    assert not result.is_error, result.text
    return str([result.text, [file.data for file in result.files]])


def test_one_of_a_row_further_away_is_not_shown(office, supplier):
    def export(_, request, rows):
        return HttpResponse(str([str(row.delivery) for row in rows]), "text/csv")

    def hooks(folder):
        return ", ".join(map(str, folder.hook_set.all()))

    Delivery.objects.create(id=2, supplier=supplier)
    Crate.objects.create(id=1, delivery_id=901)
    Hook.objects.create(folder=Folder.objects.create(), api_key=KEY)
    office.register(Crate, list_filter=["delivery"], actions=[export])
    office.register(Folder, list_display=[hooks])
    results = [office.call("list", Crate), office.call("list", Folder)]
    results.append(office.call("act", Crate, action="export", ids=[1]))
    assert all("(hidden)" in each and KEY not in each for each in map(shown_by, results))


def test_the_history_shows_none_of_an_inline(office):
    Folder.objects.create(id=1, name="a")
    office.register(Folder, inlines=[inline(Hook)])
    rows = {"hook_set": [{"values": {"name": "a", "api_key": KEY}}]}
    office.do("change", Folder, id=1, inlines=rows)
    [entry] = office.do("get", Folder, id=1, history=True)["history"]
    assert entry["change"] == "Added hook “(hidden)”."


def test_one_that_an_action_has_just_set_is_not_shown(office):
    def rotate(model_admin, request, rows):
        rows.update(api_key=KEY)
        model_admin.message_user(request, f"It is now {KEY}.")

    Supplier.objects.create(id=1)
    office.register(Supplier, actions=[rotate])
    assert office.do("act", Supplier, action="rotate", ids=[1])["messages"] == [
        "It is now (hidden)."
    ]


def test_one_inside_json_is_not_shown_and_not_lost(office, memo):
    def export(_, request, rows):
        return HttpResponse(serializers.serialize("json", rows), "application/json")

    Hook.objects.create(id=1, folder=Folder.objects.create(), credentials={"a": [KEY]})
    Memo.objects.update(extra={"api_key": KEY, "size": 1})
    office.register(Hook, actions=[export])
    office.register(Memo)
    assert KEY not in shown_by(office.call("act", Hook, action="export", ids=[1]))
    extra = office.do("get", Memo, id=2)["values"]["extra"]
    assert extra == {"api_key": "(hidden)", "size": 1}
    changed = {"extra": extra | {"size": 2}}
    assert "written over" in office.refusal("change", Memo, id=2, values=changed)


def test_a_binary_export_may_point_to_users(office, memo):
    Memo.objects.update(owner=office.user)
    office.register(Memo, actions=[as_bytes])
    assert office.call("act", Memo, action="as_bytes", ids=[2]).files[0].data.startswith(b"PK")
