"""The jobs for one model, found by looking at its pages as a person."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from django import forms
from django.contrib.admin.utils import quote
from django.urls import NoReverseMatch, reverse

from tests.real_apps.samples import photo

from .person import Page

PHOTO = photo()
SAVE = ".//*[@name='_save']"
# By the class of a field: what the tool is given, and what a person types into each of its parts.
_SAMPLES = {
    "SplitDateTimeField": ("2021-03-04T17:30:00", {"_0": "2021-03-04", "_1": "17:30:00"}),
    "MoneyField": (["7.25", "USD"], {"_0": "7.25", "_1": "USD"}),
    "DateTimeField": ("2021-03-04T17:30:00", {"": "2021-03-04 17:30:00"}),
    "DateField": ("2021-03-04", {"": "2021-03-04"}),
    "TimeField": ("17:30", {"": "17:30"}),
    "DurationField": ("01:02:03", {"": "01:02:03"}),
    "DecimalField": ("1.5", {"": "1.5"}),
    "FloatField": (2.25, {"": "2.25"}),
    "IntegerField": (12, {"": "12"}),
    "NullBooleanField": (None, {"": "unknown"}),
    "JSONField": ({"b": [1]}, {"": '{"b": [1]}'}),
    "FileField": (PHOTO, {"": PHOTO}),
    "EmailField": ("new@b.example", {"": "new@b.example"}),
    "URLField": ("https://b.example/new", {"": "https://b.example/new"}),
    "UUIDField": ("0" * 31 + "7", {"": "0" * 31 + "7"}),
    "GenericIPAddressField": ("192.0.2.251", {"": "192.0.2.251"}),
}
# By name, for those fields that take no ordinary text.
_TEXTS = dict.fromkeys(("minute", "hour", "day_of_month", "month_of_year", "day_of_week"), "3")
_TEXTS |= {"password1": "a long password", "password2": "a long password"}
_TEXTS |= {"url": "https://b.example/new", "args": "[1]", "kwargs": "{}", "headers": "{}"}


class Job(NamedTuple):
    tool: str
    arguments: dict
    by_hand: Callable  # It returns the last response.


def jobs_for(client, site, model, queries):
    def address(view, *keys):
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}"
        return reverse(name, args=[quote(str(key)) for key in keys], current_app=site.name)

    def page(view, *keys, query=None, marker=SAVE):
        return Page(client, client.get(address(view, *keys), query), marker)

    def has(view, *keys):
        """An admin may have taken one of its pages away."""
        try:
            return bool(address(view, *keys))
        except NoReverseMatch:
            return False

    if not has("changelist"):
        return
    row = model._base_manager.order_by("pk").last()
    yield Job("list", {}, lambda: client.get(address("changelist")))
    for query in queries:
        if has("add"):
            yield from _saves("add", {"query": query}, partial(page, "add", query=query))
        if row is not None and has("change", row.pk) and "ct_id" not in query:
            opened = partial(page, "change", row.pk, query=query)
            yield from _saves("change", {"id": str(row.pk), "query": query}, opened)
    if row is None or not has("delete", row.pk):
        return
    confirmation = partial(page, "delete", row.pk, marker=".//input[@name='post']")
    yield Job("delete", {"ids": [str(row.pk)]}, partial(_send, confirmation, lambda page: {}))
    listing = partial(page, "changelist", marker=".//select[@name='action']")
    first = listing()
    chosen = first.options("_selected_action")[:1] if first.form is not None else []
    for action in first.options("action") if chosen else ():
        if action != "delete_selected":
            sent = {"action": [action], "_selected_action": chosen, "index": ["0"]}
            by_hand = partial(_send, listing, lambda page, sent=sent: sent)
            yield Job("act", {"action": action, "ids": chosen}, by_hand)


def _send(open_page, changes):
    page = open_page()
    return page.response if page.form is None else page.submit(changes(page))


def _saves(tool, usual, open_page):
    page = open_page()
    context = getattr(page.response, "context_data", None) or {}

    def job(arguments, changes):
        return Job(tool, usual | arguments, partial(_send, open_page, changes))

    if page.form is None or "adminform" not in context:
        yield job({"values": {}}, lambda page: {})
        return
    form = context["adminform"].form
    samples = _samples(page, form)
    # Only a script fills these in, so that is tried in Chromium.
    slugs = [each["field"].name for each in context["adminform"].prepopulated_fields]
    needed = {n: each for n, each in samples.items() if form.fields[n].required or n in slugs}
    base = needed if tool == "add" else {}
    singly = [base | {name: each} for name, each in samples.items() if name not in base]
    for chosen in [base, samples, *singly]:
        yield job({"values": _given(chosen)}, lambda page, chosen=chosen: _typed(chosen))
    for inline in context.get("inline_admin_formsets", ()):
        for rows, changes in _inline_edits(page, inline.formset):
            arguments = {"values": _given(base), "inlines": {inline.formset.prefix: rows}}
            yield job(arguments, lambda page, changes=changes: _typed(base) | changes(page))


def _inline_edits(page, formset):
    extras = [each.prefix for each in formset.extra_forms]
    example = next(iter(formset.extra_forms), formset.empty_form)
    if not extras and f"{formset.prefix}-empty-" in " ".join(page.form.inputs.keys()):
        example.prefix = f"{formset.prefix}-empty"
    new = _samples(page, example)
    if new and len(formset.initial_forms) < formset.max_num:
        yield [{"values": _given(new)}], lambda p: _typed(new, p.add_row(formset.prefix, extras))
    for form in formset.initial_forms[:1]:
        key = str(form.instance.pk)
        for name, sample in _samples(page, form).items():
            typed = _typed({name: sample}, form.prefix)
            yield [{"id": key, "values": {name: sample[0]}}], lambda page, typed=typed: typed
        if page.can_set(box := f"{form.prefix}-DELETE"):
            yield [{"id": key, "delete": True}], lambda page, box=box: {box: ["on"]}


def _given(samples):
    return {name: value for name, (value, _) in samples.items()}


def _typed(samples, prefix=None):
    start = f"{prefix}-" if prefix else ""
    return {
        start + name + ending: texts if isinstance(texts, list) else [texts]
        for name, (_, parts) in samples.items()
        for ending, texts in parts.items()
    }


def _samples(page, form):
    fields = [each for each in form if each.name not in ("DELETE", "ORDER")]
    shown = [e for e in fields if page.can_set(e.html_name) or page.can_set(f"{e.html_name}_0")]
    samples = {each.name: _sample(page, each) for each in shown}
    return {name: each for name, each in samples.items() if each is not None}


def _sample(page, bound):
    field = bound.field
    for kind in type(field).__mro__:
        if kind.__name__ in _SAMPLES:
            return _SAMPLES[kind.__name__]
    if isinstance(field, forms.BooleanField):
        is_on = not bound.value()
        return is_on, {"": ["on"] if is_on else []}
    if isinstance(field, forms.ChoiceField):
        keys = page.options(bound.html_name)
        if isinstance(field, forms.ModelChoiceField) and len(keys) < 2:
            keys = [str(field.prepare_value(row)) for row in field.queryset[:2]]
        if not keys:
            return None
        takes_several = isinstance(
            field, forms.MultipleChoiceField | forms.ModelMultipleChoiceField
        )
        return keys[-1:] if takes_several else keys[-1], {"": keys[-1]}
    text = "Füße-long-new"[: getattr(field, "max_length", None)]
    text = "new-slug" if isinstance(field, forms.SlugField) else _TEXTS.get(bound.name, text)
    return text, {"": text}
