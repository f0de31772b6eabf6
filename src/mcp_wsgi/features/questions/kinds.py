"""The requests that a server may put to a client, and what counts as an answer to each."""

from collections.abc import Callable, Mapping
from dataclasses import make_dataclass
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from ...encoding import Encoder
from ...jsonschema import object_schema
from ...protocol import ConfigurationError, JSONObject, clone
from ...signatures import Invalid, Param, Shapes
from .forms import form_of

_CAPABILITIES: dict[str, JSONObject] = {
    "form": {"elicitation": {"form": {}}},
    "url": {"elicitation": {"url": {}}},
    "sampling": {"sampling": {}},
    "sampling_tools": {"sampling": {"tools": {}}},
    "roots": {"roots": {}},
}


class Question(NamedTuple):
    """A request for the client, and the way to read its response."""

    kind: str
    request: JSONObject
    # From the client's response to the handler's value. Raises `Invalid` to have it asked again.
    read: Callable[[JSONObject], Any]
    # Whether an answer counts only with proof that we asked. Approvals do, and forms need not.
    needs_state: bool = False


class Confirmation(NamedTuple):
    """What a user is asked to approve."""

    message: str
    # Whether the message says all, so that the approval page need not list the arguments.
    is_complete: bool = False
    # Whether it tells of a record, which may read differently each time. If it has changed after a
    # yes, the user is asked once more, and that answer stands. Otherwise a record that holds a
    # signed URL or the time would be asked about for ever.
    may_differ: bool = False

    def again(self) -> "Confirmation":
        return self._replace(message=f"{self.message}\n\nIt has changed since you were last asked.")


def supports(capabilities: JSONObject, kind: str) -> bool:
    """Whether a client's declared capabilities cover a kind of question."""
    if kind not in _CAPABILITIES:
        raise ConfigurationError(f"The kinds of question are {', '.join(_CAPABILITIES)}.")
    [(name, modes)] = _CAPABILITIES[kind].items()
    declared = capabilities.get(name)
    if type(declared) is not dict:
        return False
    if not declared:  # An empty elicitation capability stands for forms.
        declared = {"form": {}}
    return all(mode in declared for mode in modes)


def required_capabilities(kinds: set[str]) -> JSONObject:
    required: JSONObject = {}
    for kind in sorted(kinds):
        for name, modes in _CAPABILITIES[kind].items():
            required[name] = required.get(name, {}) | modes
    return required


def confirmation(message: str) -> Question:
    def read(response: JSONObject) -> bool:
        # Some clients add a tick box of their own to a form that has no fields.
        if not _accepted(response):
            return False
        return not any(value is False for value in _content(response).values())

    empty = {"type": "object", "properties": {}}
    return Question("form", _elicit("form", message, requestedSchema=empty), read, needs_state=True)


def form(message: str, fields: Any) -> Question:
    shown = form_of(fields)

    def read(response: JSONObject) -> Any:
        if not _accepted(response):
            return None
        return shown.load(_content(response))

    return Question("form", _elicit("form", message, requestedSchema=shown.schema), read)


def any_form(message: str, kind: Any, labels: JSONObject) -> Question:
    """A form, or as in fastmcp a single value: a scalar type, an enum or some choices."""
    if isinstance(kind, Mapping) and "properties" in kind:
        return form(message, kind)
    if isinstance(kind, (list, Mapping)):
        question = form(message, object_schema({"value": _choices(kind) | labels}, ["value"]))
        return question._replace(read=lambda response: (question.read(response) or {}).get("value"))
    if "properties" in Shapes(Encoder()).of(kind).schema:
        return form(message, kind)
    question = form(message, _holder_of(kind, **labels))
    return question._replace(read=lambda response: getattr(question.read(response), "value", None))


def _choices(given: Any) -> JSONObject:
    """A list of values, or a dict from each to its `title`. In another list, several of those."""
    if isinstance(given, Mapping):
        titles = [about.get("title", value) for value, about in given.items()]
        return {"type": "string", "enum": list(given), "enumNames": titles}
    if len(given) == 1 and isinstance(given[0], (list, Mapping)):
        return {"type": "array", "items": {"type": "string", "enum": list(given[0])}}
    return {"enum": given}


@lru_cache(maxsize=256)
def _holder_of(hint: Any, **labels: Any) -> type:
    return make_dataclass("Answer", [("value", Annotated[hint, Param(**labels)])])


def visit(message: str, url: str) -> Question:
    if not url.startswith(("https://", "http://")):
        raise ConfigurationError("A question's URL must start with https:// or http://.")
    return Question("url", _elicit("url", message, url=url), _accepted, needs_state=True)


def general(request: Mapping[str, Any]) -> Question:
    """A request in the protocol's own form. Its response is checked, and handed over whole."""
    method, params = request.get("method"), request.get("params", {})
    if method == "elicitation/create" and params.get("mode") == "url":
        kind = "url"
        check = visit(params["message"], params["url"]).read
    elif method == "elicitation/create":
        kind = "form"
        check = form(params["message"], params["requestedSchema"]).read
    elif method == "sampling/createMessage":
        has_tools = "tools" in params or "toolChoice" in params
        kind = "sampling_tools" if has_tools else "sampling"
        check = _holding(role=str, model=str, content=(dict, list))
    elif method == "roots/list":
        kind = "roots"
        check = _holding(roots=list)
    else:
        raise ConfigurationError(
            "An input request's method is elicitation/create, sampling/createMessage or roots/list."
        )

    def read(response: JSONObject) -> Any:
        check(response)
        return clone(response)

    return Question(
        kind, {"method": method, "params": dict(params)}, read, needs_state=kind == "url"
    )


def _elicit(mode: str, message: str, **more: Any) -> JSONObject:
    return {
        "method": "elicitation/create",
        "params": {"mode": mode, "message": str(message), **more},
    }


def _accepted(response: JSONObject) -> bool:
    if response.get("action") not in ("accept", "decline", "cancel"):
        raise Invalid(())
    return bool(response["action"] == "accept")


def _content(response: JSONObject) -> JSONObject:
    content = response.get("content") or {}
    if type(content) is not dict:
        raise Invalid(())
    return content


def _holding(**kinds: type | tuple[type, ...]) -> Callable[[JSONObject], None]:
    def check(response: JSONObject) -> None:
        if not all(isinstance(response.get(name), kind) for name, kind in kinds.items()):
            raise Invalid(())

    return check
