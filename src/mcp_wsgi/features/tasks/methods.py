"""Stores a call as a task, and answers `tasks/get`, `tasks/update` and `tasks/cancel`.

A task is stored before its id is returned, so any worker can answer the first poll. There is no
background sweeper. Polls do that work: one that finds a task overdue fails it or queues it again.
"""

import re
import secrets
import time
from functools import partial

from ...access import digest
from ...engine import Call, Engine, Limited
from ...forwarding import with_stored_origin
from ...logs import log_failure
from ...protocol import (
    CAPABILITIES_KEY,
    CLIENT_KEY,
    INVALID_PARAMS,
    TASKS_EXTENSION,
    Fault,
    JSONObject,
    ProtocolError,
    Result,
    object_param,
    text_param,
    without_none,
)
from ...stores.records import unshared
from ..quota import TOO_LATE, check_size
from ..tools.tool import text_result, tools_of
from .repository import TaskRepository
from .runners import QueueFull, TaskRunner, Tasks
from .task import WORKER_STOPPED, Task
from .worker import Worker, quota_of

_CAPABILITY: JSONObject = {"extensions": {TASKS_EXTENSION: {}}}
_STORED_OF_CALLER = ("id", "label", "scopes", "claims", "tenant")
_TASK_ID = re.compile(r"[0-9a-f]{40}")


class TaskMethods:
    """The part of tasks that runs inside web requests."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self.settings = engine, engine.settings.tasks or Tasks()
        self._tasks = TaskRepository(self.settings, engine.settings.stores)
        self.run = Worker(engine, self._tasks)
        runner, name = self.settings.runner, engine.settings.name
        self._enqueue = runner.attach(name, self.run) if isinstance(runner, TaskRunner) else runner

    def offer(self) -> None:
        methods = {
            "tasks/get": self._get,
            "tasks/update": self._update,
            "tasks/cancel": self._cancel,
        }
        self._engine.offer(_CAPABILITY, methods)

    def start(self, call: Call, calls_the_site: bool, needs_token: bool) -> Task:
        """Store a call as a task, and queue it."""
        caller, plain = call.identity, self._engine.settings.encoder.plain
        stored = caller and without_none(
            **{name: getattr(caller, name) for name in _STORED_OF_CALLER}
        )
        request, links = call.channel.request, call.channel.link_address()
        meta = with_stored_origin(call.meta, request, calls_the_site, needs_token, links)
        meta[CAPABILITIES_KEY] = call.capabilities
        if call.client is not None:
            meta[CLIENT_KEY] = call.client
        task = Task(
            id=secrets.token_hex(20),
            owner=self._owner(call),
            tool=call.name,
            arguments=call.arguments,
            meta=meta,
            identity=plain(stored),
            carried=plain(self._engine.integration.carry(caller)),
            answers=call.answers_used,
        )
        self._tasks.create(task)
        # `submit` may run now, or after a commit. Only in the first case can the client be told.
        refusals: list[str] = []

        def submit() -> None:
            refusal = self._submit(task.id)
            if refusal is not None and self._tasks.change(task.id, partial(_refuse, refusal)):
                refusals.append(refusal)

        self._engine.integration.after_commit(submit)
        if refusals:
            raise Limited(refusals[0])
        return task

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

    def _get(self, call: Call) -> Result:
        task = self.current(call, _task_id(call))
        return self.summary(task) | task.details()

    def _update(self, call: Call) -> Result:
        task = self.current(call, _task_id(call))
        self.answer(call, task.id, object_param(call.params, "inputResponses"))
        return {}

    def _cancel(self, call: Call) -> Result:
        self.cancel(call, self._own_task(call, _task_id(call)))
        return {}

    def current(self, call: Call, task_id: str) -> Task:
        """The caller's task, once anything that is overdue about it has been dealt with."""
        task = self._own_task(call, task_id)
        if task.is_active and task.deadline < time.time():
            if self._tasks.change(task.id, self._recover_overdue):
                self._submit(task.id)
            task = self._own_task(call, task_id)
        elif self._is_unanswered(task):
            self._tasks.change(task.id, self._stop_waiting)
            task = self._own_task(call, task_id)
        return task

    def _is_unanswered(self, task: Task) -> bool:
        tool = self._engine.feature(tools_of).entries.get(task.tool)
        ttl = (tool or self._engine).settings.question_ttl
        return task.state == "input_required" and time.time() > task.updated + ttl

    def _stop_waiting(self, task: Task) -> None:
        if self._is_unanswered(task):
            task.complete(text_result(TOO_LATE, is_error=True))

    def _recover_overdue(self, task: Task) -> bool:
        """Returns whether to queue it again: safe only because it has never been claimed."""
        if not task.is_active or task.deadline >= time.time():
            return False
        if task.state == "running":
            task.fail(WORKER_STOPPED)
        task.give_up_after(self.settings.max_wait)
        if task.is_active:
            self._tasks.set_deadline(task)
        return task.is_active

    def answer(self, call: Call, task_id: str, responses: JSONObject) -> None:
        def answer(task: Task) -> bool:
            task.answer(responses)
            try:
                check_size({"arguments": task.arguments, "answers": task.answers})
            except Limited as error:
                if task.state == "input_required":
                    task.complete(text_result(str(error), is_error=True))
            if task.state != "input_required" or task.questions:
                return False
            task.move("queued")
            self._tasks.set_deadline(task)
            return True

        def submit() -> None:
            self._submit(task_id)  # If the queue refuses, a later poll tries again.

        if self._tasks.change(task_id, answer):
            quota_of(self._engine, call.identity).release(task_id)
            self._engine.integration.after_commit(submit)

    def cancel(self, call: Call, task: Task) -> None:
        self._tasks.change(task.id, _cancel)
        if task.state == "input_required":
            quota_of(self._engine, call.identity).release(task.id)

    def _own_task(self, call: Call, task_id: str) -> Task:
        """Somebody else's task is reported like a missing one."""
        task = self._tasks.read(task_id) if _TASK_ID.fullmatch(task_id) else None
        if task is None or not self._may_see(task, call):
            message = "There is no such task. It may have expired." + unshared(self._tasks.store)
            raise ProtocolError(INVALID_PARAMS, message)
        return task

    def _may_see(self, task: Task, call: Call) -> bool:
        # The same caller may come back with a narrower token.
        tool = self._engine.feature(tools_of).entries.get(task.tool)
        is_allowed = tool is None or tool.is_visible(call.identity, step_up=False)
        return is_allowed and task.owner == self._owner(call)

    def _owner(self, call: Call) -> str:
        return digest([self._engine.settings.name, call.channel.caller_key])

    def summary(self, task: Task) -> JSONObject:
        return task.summary(self.settings.ttl, self.settings.poll_interval)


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


def _task_id(call: Call) -> str:
    if not call.has_extension(TASKS_EXTENSION):
        raise needs_extension()
    return text_param(call.params, "taskId")


def needs_extension() -> ProtocolError:
    message = f"This needs a client with the extension {TASKS_EXTENSION}."
    return Fault.MISSING_CAPABILITY.error(message, {"requiredCapabilities": _CAPABILITY})
