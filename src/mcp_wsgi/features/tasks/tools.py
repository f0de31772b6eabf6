"""A tool that runs as a task, and the two tools that stand in for the Tasks extension.

Under `Tasks(poll_tools=True)`, a client that has no such extension gets tasks too. It knows only
tools. So a long tool answers at once with its task's id, in words that tell the assistant what to
do next, and two more tools do what `tasks/get` and `tasks/cancel` do. They find the task as those
methods do, so it is still its caller's alone.
"""

import contextlib
import math
from typing import Annotated

from ...engine import (
    AwaitingUser,
    Call,
    Context,
    Detached,
    Engine,
    ErrorResult,
    Halt,
    Paused,
)
from ...jsonschema import counted
from ...protocol import (
    TASKS_EXTENSION,
    JSONObject,
    NotFound,
    ProtocolError,
    Result,
    ToolError,
    encode,
    without_none,
)
from ...registry import ToolOptions
from ...signatures import Handler
from ..tools.tool import Tool, text_result
from .methods import TaskMethods, needs_extension
from .task import Task

TaskId = Annotated[str, "The id that the tool which started the task returned."]


class TaskTool(Tool):
    """It is called twice: by the client, which starts a task, and then by that task's worker."""

    def join(self, engine: Engine) -> None:
        self._tasks = engine.feature(TaskMethods)
        super().join(engine)
        self._tasks.offer()
        if self._tasks.settings.poll_tools:
            engine.feature(_add_polling_tools)

    def output_schema(self) -> JSONObject | None:
        # A client would hold the reply with the task's id to that schema, and reject it.
        return None if self._tasks.settings.poll_tools else super().output_schema()

    def is_offered(self, call: Call) -> bool:
        return call.channel.is_a_tasks or super().is_offered(call)

    def admit(self, call: Call) -> None:
        """A task was counted when it was started. Its caller may have lost a right since."""
        if not call.channel.is_a_tasks:
            super().admit(call)
            return
        self.check_scopes(call.identity)
        if not self.passes_when(call.identity):
            raise ToolError("You no longer have permission to do this.")

    def run(self, call: Call) -> Result:
        if call.channel.is_a_tasks:
            return self._run_in_worker(call)
        mode, has_extension = self.options["task"], call.has_extension(TASKS_EXTENSION)
        call.can_become_task = has_extension or self._tasks.settings.poll_tools
        if mode == "required" and not call.can_become_task:
            raise needs_extension()
        if call.can_become_task and mode != "deferred":
            self.load(call, call.channel.budget)  # A mistake is told now.
        else:
            with contextlib.suppress(Detached):
                return super().run(call)
        try:
            task = self._tasks.start(call, self.calls_the_site, self.needs_token)
        except Exception as error:
            call.library_error = error
            raise
        call.outcome = "queued"
        if has_extension:
            return {"resultType": "task", **self._tasks.summary(task)}
        news = f"Started task {task.id}. Do not call {task.tool} again."
        return _come_back(self._tasks, task, news)

    def _run_in_worker(self, call: Call) -> Result:
        call.is_interruptible = True
        try:
            return super().run(call)
        except AwaitingUser:
            # The request was counted, and the assistant will have to repeat it.
            call.used_rate_limit = True
            raise


def task_result(task_id: TaskId) -> None:
    """Get the result of a task that another tool has started, or learn that it is still running."""


def task_cancel(task_id: TaskId) -> None:
    """Stop a task that another tool has started."""


def _add_polling_tools(engine: Engine) -> None:
    for kind, function in (_ResultTool, task_result), (_CancelTool, task_cancel):
        hints: ToolOptions = {
            "read_only": kind is _ResultTool,
            "idempotent": True,
            "open_world": False,
        }
        kind("", Handler(function, Context), hints, engine.settings).join(engine)


class _PollingTool(Tool):
    """Its function only describes it, so no hook or transaction applies."""

    has_own_permissions = True  # A task is its caller's alone.
    is_the_librarys = True

    def join(self, engine: Engine) -> None:
        super().join(engine)
        self._tasks = engine.feature(TaskMethods)

    def _own_task(self, call: Call) -> Task:
        task_id = self.arguments.load(call.arguments)["task_id"]
        try:
            return self._tasks.current(call, task_id)
        except ProtocolError as error:
            raise NotFound(error.message) from None


class _ResultTool(_PollingTool):
    """`task_result`."""

    def run(self, call: Call) -> Result:
        task = self._own_task(call)
        if task.state == "input_required":
            return self._relay_questions(call, task)
        if task.is_active:
            progress = f" ({task.message})" if task.message else ""
            return _come_back(self._tasks, task, f"The task is still running{progress}.")
        if task.result is None:
            raise ToolError(task.error["message"] if task.error else "The task was cancelled.")
        result = task.result | {"content": list(map(call.revision.block, task.result["content"]))}
        if "structuredContent" in result:
            data = result.pop("structuredContent")
            structured = call.revision.structured_content(encode(data), type(data) is dict)
            result |= without_none(structuredContent=structured)
        if result.get("isError"):
            raise ErrorResult("The task failed.", result)
        return result

    def _relay_questions(self, call: Call, task: Task) -> Result:
        """The task's questions become this call's own, which the client knows how to answer."""
        call.questions = self.settings.start_questions(call, self.settings)
        try:
            responses = call.questions.ask_all(task.details()["inputRequests"])
        except Halt:
            if isinstance(call.halted, Paused):
                return call.halted.as_result_of(call)
            raise call.halted or RuntimeError from None
        self._tasks.answer(call, task.id, responses)
        return _come_back(
            self._tasks, task, "The task has the user's answer, and is running again."
        )


class _CancelTool(_PollingTool):
    """`task_cancel`."""

    def run(self, call: Call) -> Result:
        task = self._own_task(call)
        if not task.is_active and task.state != "input_required":
            return _told("The task has already ended. task_result tells how.", task, task.state)
        self._tasks.cancel(call, task)
        return _told("The task was told to stop. task_result tells if it did.", task, "cancelling")


def _come_back(tasks: TaskMethods, task: Task, news: str) -> Result:
    wait = counted(math.ceil(tasks.settings.poll_interval), "second")
    text = f'{news} Wait {wait}, then call task_result with task_id "{task.id}" for its result.'
    return _told(text, task, "working")


def _told(text: str, task: Task, status: str) -> Result:
    """No `structuredContent`, since some clients would then show the assistant nothing else."""
    meta = {"mcp-wsgi/task": {"taskId": task.id, "status": status}}
    return text_result(text, is_error=False) | {"_meta": meta}
