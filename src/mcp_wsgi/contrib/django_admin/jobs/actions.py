"""`admin_act`: an action of the list, and the page that it may show before it does its work.

Nothing tells whether an action acts at once or shows such a page. So the user is asked before the
first POST. And no state is kept: a call with a `button` runs the action again to get the page.
"""

from functools import partial
from typing import Any, NamedTuple

from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.core.exceptions import ValidationError
from django.utils.datastructures import MultiValueDict

from .... import File, ToolError
from ....bridge.confirming import values
from ....bridge.credentials import MARK
from ....bridge.replies import results
from ....bridge.responses import SiteResponse
from ....engine import MayStand
from ....protocol import JSONObject, clip
from ....signatures import Invalid
from ..browser import Query, Seen
from ..forms.page import Control, Data, Form
from ..forms.plain import PlainForm
from .changelist import BadPage, Changelist, open_list
from .filters import filters_of, wrong_filters
from .job import Job
from .questions import named

_LONGEST_PAGE = 10_000
_MOST_NAMED = 30


class _Start(NamedTuple):
    """The first POST. `rest` are the values that the list's own form does not take."""

    address: str
    data: Data
    rest: JSONObject
    question: str


class _Step(NamedTuple):
    """What a POST has led to. `form` is that of a page which wants more."""

    told: JSONObject
    form: Form | None = None
    seen: Seen | None = None


def act(job: Job) -> JSONObject | File:
    job.check_may_write()
    filters = filters_of(job)
    try:
        start = open_list(job, job.model, filters, partial(_start, job, filters))
    except BadPage:
        raise wrong_filters(job) from None
    if job.may_ask(by_default=True):
        job.ask(start.question, may_differ=False)
    step = job.browser.submit(start.address, start.data, partial(_step, job, start.address))
    label = job.arguments.get("button")
    if label is not None and step.form is not None and step.seen is not None:
        button = _button(step.form, label)
        data = step.form.data(button) | PlainForm(step.form.controls).typed_in(job.call, start.rest)
        address = step.seen.address_of(step.form.action(button))
        step = job.browser.submit(address, data, partial(_last_step, job, start.address))
    elif label is not None:
        step.told["messages"].append(
            "The action has no page of its own, so it has run without values or a button."
        )
    response = job.browser.response
    assert response is not None, "A request has been sent."
    return _file_in(job, response) if _is_a_file(response) else step.told


def _start(job: Job, filters: Query, seen: Seen) -> _Start:
    changelist = Changelist(job, seen)
    changelist.check_filters(filters)
    name, actions = job.arguments["action"], changelist.actions()
    if name not in actions:
        known = clip(", ".join(actions), 1000) or "none"
        raise Invalid([(("action",), f"this user has no such action; the actions are: {known}")])
    rows = _rows(job, changelist)
    own = changelist.action_form()
    given = job.arguments.get("values") or {}
    rest = {key: value for key, value in given.items() if key not in own.fields()}
    if rest and "button" not in job.arguments:
        text = (
            "this is for a page of the action's own, so give its button too; or call without it, "
            "to see that page"
        )
        raise Invalid((("values", key), text) for key in rest)
    data = own.data() | own.typed_in(
        job.call, {key: given[key] for key in given.keys() - rest.keys()}
    )
    data |= {"action": [name], "select_across": ["0"], "index": ["0"]}
    data[ACTION_CHECKBOX_NAME] = [str(row.pk) for row in rows]
    _check_the_lists_form(seen.context["action_form"], data)
    question = _question(job, actions[name], rows, own.in_words(data) | rest)
    return _Start(seen.address_of(""), data, rest, question)


def _check_the_lists_form(unbound: Any, data: Data) -> None:
    """If it is not valid, the admin runs nothing, and says only "No action selected"."""
    if not unbound.fields.keys() - {"action", "select_across"}:
        return
    form = type(unbound)(MultiValueDict(data), auto_id=None)
    form.fields["action"].choices = unbound.fields["action"].choices
    if not form.is_valid():
        raise Invalid(
            (("values", name), " ".join(map(str, errors))) for name, errors in form.errors.items()
        )


def _rows(job: Job, changelist: Changelist) -> list[Any]:
    """The admin would skip in silence an id that is not in the list."""
    keys = list(dict.fromkeys(map(str, job.arguments["ids"])))
    try:
        found = {str(row.pk): row for row in changelist.own.queryset.filter(pk__in=keys)}
    except (ValueError, ValidationError):
        raise Invalid([(("ids",), "these do not have the form of this model's ids")]) from None
    missing = [key for key in keys if key not in found]
    if missing:
        ids = clip(", ".join(missing), 500)
        raise Invalid(
            [(("ids",), f"nothing was done, since admin_list does not show these: {ids}")]
        )
    for row in found.values():
        job.secrets.note(row)
    return [found[key] for key in keys]


def _question(job: Job, action: str, rows: list[Any], given: JSONObject) -> str:
    names = [named(job, row, row.pk) for row in rows[:_MOST_NAMED]]
    lines = [f"Allow {values.quoted(action)} on {names[0]}?"]
    if len(rows) > 1:
        plural = values.one_line(str(job.model._meta.verbose_name_plural))
        lines = [f"Allow {values.quoted(action)} on {len(rows):,} {plural}?", *names]
    if len(rows) > _MOST_NAMED:
        lines.append(
            f"And these ids: {', '.join(values.as_a_key(str(e.pk)) for e in rows[_MOST_NAMED:])}"
        )
    for name, value in given.items():
        is_secret = job.secrets.hides(job.model, name)
        shown = MARK if is_secret else job.secrets.scrubbed(_in_words(value))
        lines.append(f"{values.label_for(name)}: {shown}")
    if "button" in job.arguments:
        lines.append(f"Then press {values.quoted(job.arguments['button'])}")
    return "\n".join(lines)


def _in_words(value: Any) -> str:
    if type(value) is dict or str(value).startswith("data:"):
        return (
            f"the file {values.quoted(str(value.get('name', '')))}"
            if type(value) is dict
            else "a file"
        )
    return values.in_words(value)


def _step(job: Job, of_the_list: str, seen: Seen) -> _Step:
    # It may have given the rows new secrets, without loading them.
    job.secrets.note_all(job.model._base_manager.filter(pk__in=job.arguments["ids"]))
    if seen.errors:
        said = " ".join(seen.messages())
        raise (
            MayStand(f"{said} Part of its work may have been done.")
            if seen.saved
            else ToolError(said)
        )
    status = seen.response.status_code
    if status >= 400:
        raise ToolError(f"The action was refused, with status {status}.")
    told: JSONObject = {"messages": seen.messages()}
    if seen.location is not None:
        if seen.location.partition("?")[0] != of_the_list.partition("?")[0]:
            told["location"] = clip(job.secrets.scrubbed(seen.location), 2000)
        return _Step(told)
    if "cl" in seen.context or not seen.page.text + "".join(e.name for e in seen.page.controls):
        return _Step(told)
    job.secrets.note_all(job.model._base_manager.all())
    told["page"] = clip(job.secrets.scrubbed(seen.page.text), _LONGEST_PAGE)
    form = _form_of_the_page(job, seen)
    if form is None:
        return _Step(told)
    told["fields"] = PlainForm(form.controls).fields(job.secrets.scrubbed)
    told["buttons"] = [_label_of(each) for each in form.buttons]
    return _Step(told, form, seen)


def _last_step(job: Job, of_the_list: str, seen: Seen) -> _Step:
    step = _step(job, of_the_list, seen)
    if step.form is None:
        return step
    if seen.page.classes & {"errorlist", "errornote"}:
        raise ToolError(
            f"The action's page has refused these values. It says:\n{step.told['page']}"
        )
    if not seen.has_a_success:
        raise MayStand(
            f"The action shows a further page, which only a person can use:\n{step.told['page']}"
        )
    return _Step({"messages": step.told["messages"]})


def _form_of_the_page(job: Job, seen: Seen) -> Form | None:
    """Every page of the admin also has a form that signs out, and may have one for the language."""

    def is_of_the_action(form: Form) -> bool:
        is_the_frames = seen.address_of(form.action()) == job.browser.address("logout")
        return (
            form.is_posted
            and bool(form.buttons)
            and not is_the_frames
            and "language" not in form.by_name()
        )

    forms = list(filter(is_of_the_action, seen.page.forms))
    return max(forms, key=lambda form: len(form.controls), default=None)


def _label_of(button: Control) -> str:
    return button.label or button.name or "Submit"


def _button(form: Form, label: str) -> Control:
    for button in form.buttons:
        if _label_of(button).casefold() == label.strip().casefold():
            return button
    raise Invalid(
        [(("button",), f"the page's buttons are: {', '.join(map(_label_of, form.buttons))}")]
    )


def _is_a_file(response: SiteResponse) -> bool:
    is_a_page = response.media_type == "text/html" and not results.is_an_attachment(response)
    return response.status == 200 and bool(response.body) and not is_a_page


def _file_in(job: Job, response: SiteResponse) -> File:
    file = results.file_in(response, job.arguments["action"])
    text = results.text_in(response)
    if text is None:
        if not job.secrets.fields_of(job.model) and not job.secrets.may_be_in_the_text_of(
            job.model
        ):
            return file
        raise ToolError(
            "The action has run, but its file is withheld: these rows have secrets, which cannot "
            "be taken out of a binary file. Ask for a text format, such as CSV."
        )
    # An action may export more than it was given.
    job.secrets.note_all(job.model._base_manager.all())
    scrubbed = job.secrets.scrubbed(text, is_a_download=True)
    return file if scrubbed == text else File(file.name, scrubbed.encode(), file.media_type)
