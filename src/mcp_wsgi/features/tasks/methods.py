"""Turns a call into a task, and answers `tasks/get`, `tasks/update` and `tasks/cancel`."""

import re
import secrets
import time
from functools import partial

from ...core.calls import Work
from ...core.catalogue import Catalogue
from ...core.context import Detached
from ...core.digests import digest
from ...core.failures import Limited
from ...core.identity import caller_key, missing_scopes
from ...core.logs import log_failure
from ...core.parts import Parts
from ...core.request import Request, object_param, text_param
from ...core.target import Target
from ...protocol.envelope import Interim, Result
from ...protocol.errors import INVALID_PARAMS, Fault, ProtocolError
from ...protocol.revisions import TASKS_EXTENSION
from ...protocol.wire import JSONObject, members
from ..tools import Tool
from .execution import Execution
from .ledger import Ledger
from .runners import QueueFull, TaskRunner
from .settings import Tasks
from .task import Task

_CAPABILITY: JSONObject = {"extensions": {TASKS_EXTENSION: {}}}
_TASK_ID = re.compile(r"[0-9a-f]{40}")


class TaskMethods:
    def __init__(self, parts: Parts, tools: Catalogue[Tool], settings: Tasks) -> None:
        self._parts = parts
        self._tools = tools
        self._settings = settings
        self._ledger = Ledger(settings)
        self.run = Execution(parts, tools, self._ledger).run
        runner = settings.runner
        self._enqueue = (
            runner.attach(parts.name, self.run) if isinstance(runner, TaskRunner) else runner
        )

    def work_for(self, mode: bool | str) -> Work:
        methods = {
            "tasks/get": self._get,
            "tasks/update": self._update,
            "tasks/cancel": self._cancel,
        }
        self._parts.dispatcher.offer(_CAPABILITY, methods)
        return partial(self._call, mode)

    def _call(
        self, mode: bool | str, request: Request, tool: Target, name: str, arguments: JSONObject
    ) -> Result:
        calls, has_tasks = self._parts.calls, _has_tasks(request)
        calls.admit(request, tool)
        if mode == "required" and not has_tasks:
            raise _needs_extension()
        if has_tasks and mode != "deferred":
            tool.arguments.load(arguments)
            return self._create(request, name, arguments, {})
        request.detachable = has_tasks
        try:
            return calls.execute(request, tool, name, arguments)
        except Detached as detached:
            return self._create(request, name, arguments, detached.answers)

    def _create(
        self, request: Request, name: str, arguments: JSONObject, answers: JSONObject
    ) -> Result:
        caller = request.identity
        stored = caller and {k: getattr(caller, k) for k in ("id", "label", "scopes", "claims")}
        identity = self._parts.encoder.plain(stored)
        owner = self._owner(request)
        task = Task(secrets.token_hex(20), owner, name, arguments, request.meta, identity, answers)
        self._ledger.create(task)
        refusals: list[str] = []

        def submit() -> None:
            refusal = self._submit(task.id)
            if refusal is not None and self._ledger.change(task.id, partial(_refuse, refusal)):
                refusals.append(refusal)

        self._parts.hosting.after_commit(submit)
        if refusals:
            raise Limited(refusals[0])
        return Interim("task", self._summary(task))

    def _submit(self, task_id: str) -> str | None:
        """Returns why the runner did not take the task, if it did not."""
        try:
            self._enqueue(task_id)
        except QueueFull:
            return "The task queue is full, so nothing was started. Try again later."
        except Exception as error:
            incident = log_failure("the task queue", error, with_traceback=False)
            return f"The task queue is unavailable, so nothing was started (incident {incident})."
        return None

    def _get(self, request: Request) -> str:
        task = self._own_task(request)
        if task.is_active and task.deadline < time.time():
            if self._ledger.change(task.id, self._look_into):
                self._submit(task.id)
            task = self._own_task(request)
        return members(self._summary(task) | task.details())

    def _look_into(self, task: Task) -> bool:
        """Returns whether to queue it again: safe only because it has never been claimed."""
        if not task.is_active or task.deadline >= time.time():
            return False
        if task.state == "running":
            task.fail("The worker stopped while it ran the task. Some work may have been done.")
        task.give_up_after(self._settings.max_wait)
        if task.is_active:
            self._ledger.renew(task)
        return task.is_active

    def _update(self, request: Request) -> str:
        task_id = self._own_task(request).id
        responses = object_param(request.params, "inputResponses")

        def answer(task: Task) -> bool:
            task.answer(responses)
            if task.state != "input_required" or task.questions:
                return False
            task.move("queued")
            self._ledger.renew(task)
            return True

        def submit() -> None:
            self._submit(task_id)  # If the queue refuses, a later poll tries again.

        if self._ledger.change(task_id, answer):
            self._parts.hosting.after_commit(submit)
        return ""

    def _cancel(self, request: Request) -> str:
        self._ledger.change(self._own_task(request).id, _cancel)
        return ""

    def _own_task(self, request: Request) -> Task:
        if not _has_tasks(request):
            raise _needs_extension()
        task_id = text_param(request.params, "taskId")
        task = self._ledger.read(task_id) if _TASK_ID.fullmatch(task_id) else None
        if task is None or not self._may_see(task, request):
            raise ProtocolError(INVALID_PARAMS, "There is no such task. It may have expired.")
        return task

    def _may_see(self, task: Task, request: Request) -> bool:
        # The same caller may come back with a narrower token.
        lacking = (missing_scopes(t.scopes, request.identity) for t in self._tools.named(task.tool))
        return task.owner == self._owner(request) and not any(lacking)

    def _owner(self, request: Request) -> str:
        return digest([self._parts.name, caller_key(request.identity)])

    def _summary(self, task: Task) -> JSONObject:
        return task.summary(self._settings.ttl, self._settings.poll_interval)


def _refuse(reason: str, task: Task) -> bool:
    if task.state != "queued":  # The queue complained, and yet it delivered.
        return False
    task.fail(reason)
    return True


def _cancel(task: Task) -> None:
    if task.state == "running":
        task.cancel_requested = True
    elif task.state in ("queued", "input_required"):
        task.move("cancelled")


def _has_tasks(request: Request) -> bool:
    extensions = request.capabilities.get("extensions")
    return type(extensions) is dict and type(extensions.get(TASKS_EXTENSION)) is dict


def _needs_extension() -> ProtocolError:
    message = f"This needs a client with the extension {TASKS_EXTENSION}."
    return Fault.MISSING_CAPABILITY.error(message, {"requiredCapabilities": _CAPABILITY})
