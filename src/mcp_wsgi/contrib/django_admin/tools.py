"""The eight tools. Their words are all that an assistant knows of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ... import Context, File, ToolError
from ...access import NO_SCOPES, WRITE, Identity, missing_standard_scope
from ...bridge.replies import results
from ...bridge.replies.paging import Pages
from ...engine import Call, non_atomic, running
from ...features.tools.tool import Tool
from ...jsonschema import object_schema
from ...protocol import JSONObject, Result, without_files
from ..django.callers import credentials
from .jobs import actions, choices, deleting, lists, models, records, saving
from .jobs.job import Job
from .rules import Rules
from .secrets import SecretFields

_TEXT = {"type": "string"}
_ID = {"anyOf": [{"type": "integer"}, _TEXT]}
_IDS = {"type": "array", "items": _ID, "minItems": 1}
_OPEN = {"type": "object", "additionalProperties": True}
_ROW = object_schema({"id": _ID, "values": _OPEN, "delete": {"type": "boolean"}})
_INLINES = {
    "type": "object",
    "additionalProperties": {"type": "array", "items": _ROW, "maxItems": 200},
}
_HOW_TO_WRITE = (
    "A relation takes an id, and dates are ISO 8601, in the user's time zone unless they have an "
    'offset. For a file, give {{"name": "a.pdf"}} to get an upload link.'
)


class Kind(NamedTuple):
    """`description` names the other tools in braces."""

    do: Callable[[Job], JSONObject | File]
    description: str
    properties: JSONObject
    required: tuple[str, ...]
    hints: JSONObject


_READS = {"read_only": True}
KINDS = {
    "models": Kind(
        models.list_models,
        "List the kinds of record in this site's admin, and what the user can do with each. Start "
        "here: the other admin tools take one of these as model.",
        {},
        (),
        _READS,
    ),
    "list": Kind(
        lists.list_rows,
        "List a model's rows. Call it with only model to learn which fields search looks in, and "
        "its order columns, filters and actions. filters takes the parameters shown there, or a "
        'field lookup such as {{"created__date__gte": "2026-01-01"}}. order is a column, with - to '
        "reverse it. For more rows, pass next_offset as offset.",
        {
            "search": _TEXT,
            "filters": _OPEN,
            "order": _TEXT,
            "offset": {"type": "integer", "minimum": 0, "maximum": 10**9},
            "limit": {
                "type": "integer",
                "minimum": 1,
                "maximum": 200,
                "default": lists.USUAL_LIMIT,
            },
        },
        ("model",),
        _READS,
    ),
    "get": Kind(
        records.get_record,
        "Get one row: its values, the fields that can be set, its inline rows and its version. "
        "With no id, get the form for a new row. With history, get who changed the row and when. "
        'query holds parameters that some forms need, such as {{"language": "de"}}.',
        {"id": _ID, "history": {"type": "boolean"}, "query": _OPEN},
        ("model",),
        _READS,
    ),
    "choices": Kind(
        choices.find_choices,
        "Search for the ids that a field can take, where {get} does not list them. An inline's "
        'field is such as "line_set.product". Give id if you are changing a row.',
        {"field": _TEXT, "search": _TEXT, "id": _ID},
        ("model", "field"),
        _READS,
    ),
    "add": Kind(
        saving.save,
        "Add a row. {get} with no id tells its fields and its inlines. inlines adds related rows, "
        f'under the name of their inline, as {{{{"line_set": [{{{{"values": {{{{...}}}}}}}}]}}}}. '
        f"{_HOW_TO_WRITE}",
        {"values": _OPEN, "inlines": _INLINES, "query": _OPEN},
        ("model", "values"),
        {"destructive": False, "deduplicate": True},
    ),
    "change": Kind(
        saving.save,
        "Change the fields of a row that values names, and leave the rest. A list replaces the "
        "whole list, and null clears. In inlines, under the inline's name, a row with id and "
        "values is changed, one with only values is added, and one with id and delete is deleted. "
        "Pass the version from {get}, so that nobody's newer change is overwritten. "
        f"{_HOW_TO_WRITE}",
        {"id": _ID, "values": _OPEN, "inlines": _INLINES, "version": _TEXT, "query": _OPEN},
        ("model", "id"),
        {"destructive": True},
    ),
    "delete": Kind(
        deleting.delete,
        "Delete rows, with whatever depends on them.",
        {"ids": _IDS | {"maxItems": 100}},
        ("model", "ids"),
        {"destructive": True, "idempotent": True},
    ),
    "act": Kind(
        actions.act,
        "Run one of the actions that {list} names, on these ids. If it answers with fields and "
        "buttons, it wants more: call again with values and the button's label. If the rows show "
        "only under some filters, pass those too.",
        {
            "action": _TEXT,
            "ids": _IDS | {"maxItems": 900},
            "values": _OPEN,
            "button": _TEXT,
            "filters": _OPEN,
        },
        ("model", "action", "ids"),
        {"destructive": True, "deduplicate": True},
    ),
}


def schema_of(kind: Kind) -> JSONObject:
    model = {"model": _TEXT} if "model" in kind.required else {}
    return object_schema(model | kind.properties, kind.required)


def function_for(kind: Kind, rules: Rules, fields: SecretFields) -> Callable[..., Any]:
    @non_atomic  # The admin has its own transactions.
    def use_the_admin(ctx: Context, **arguments: Any) -> Any:
        current = running.get()
        assert current is not None, "The engine has set it."
        call, _ = current
        _check_the_token(call)
        return kind.do(Job(ctx, call, rules, fields, arguments))

    return use_the_admin


def _check_the_token(call: Call) -> None:
    """The admin takes a signed-in user, and a key that was issued for an API does not sign in."""
    assert call.identity is not None, "Only staff are offered these tools."
    checked_by = credentials.checked_by(call.identity)
    is_for_the_api = checked_by not in (None, credentials.OAUTH_AUTHENTICATION)
    if is_for_the_api and not call.target.options["trust_caller"]:
        raise ToolError(
            "This token is for the site's API, and does not sign in to its admin. Use a personal "
            "token or OAuth. Or the site can give include_admin trust_caller=True."
        )


class AdminTool(Tool):
    """Its options also have those that `include_admin` gathers as `ours`."""

    is_atomic = False
    calls_the_site = True
    has_own_permissions = True

    def _read_function(self) -> None:
        super()._read_function()
        self.render = self._render
        self.has_plain_arguments = False

    @property
    def confirm(self) -> Any:
        return self.options["confirm"]

    def describe_in_full(self) -> JSONObject | None:
        """`models` is for a snapshot, since a model that is registered later makes no new tool."""
        described = super().describe_in_full()
        rules = self.options["rules"]
        if described is not None and "model" not in described["inputSchema"]["properties"]:
            described["models"] = {
                label: "write" if rules.may_write(model) else "read"
                for label, model in rules.offered().items()
            }
        return described

    def output_schema(self) -> JSONObject | None:
        return None

    def missing_scopes(self, identity: Identity | None) -> frozenset[str]:
        """`write_scopes` come on top of `write`, and do not take its place."""
        standard = NO_SCOPES
        if self.options["needs_standard_scope"]:
            standard = missing_standard_scope(self.standard_scope, identity)
        return standard | super().missing_scopes(identity)

    def scopes_to_ask_for(self, identity: Identity | None) -> frozenset[str]:
        return self.scopes | self.missing_scopes(identity)

    def caller_may_write(self, call: Call) -> bool:
        """So that a read tells of no change that this token could not make."""
        caller = call.identity
        if self.options["needs_standard_scope"] and missing_standard_scope(WRITE, caller):
            return False
        needed = self.options["write_scopes"]
        return caller is not None and (not needed or caller.has(*needed))

    def check_arguments(self, call: Call) -> None:
        """Only the form tells which values are files. Until then, whatever looks like one is."""
        if "values" in call.arguments or "inlines" in call.arguments:
            call.recorded_arguments = without_files(call.arguments)

    def _render(self, value: JSONObject | File, call: Call) -> Result:
        if isinstance(value, File):
            from ...features.files.results import blocks_for

            return {"content": blocks_for(value, call), "isError": False}
        pages = Pages(self.key, call.arguments, only_reads=False)
        return results.of_json(value, [], pages, call.revision)
