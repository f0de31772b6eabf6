"""Runs a stored task: claims it, keeps its lease alive, makes the call, and records the end.

A running task holds a *lease*: a deadline that a helper thread keeps moving forward. If the process
dies, the deadline passes, and the next poll reports the task as failed. It is never run again,
because part of its work may have been done. So the record of a running task has no need of the
arguments, and is kept small: it is written again for every report of progress.
"""

import json
import math
import threading
import time
from dataclasses import replace
from functools import partial
from typing import Any

from ...access import Identity, caller_key
from ...engine import Channel, Crash, Engine, Limited, next_turn, report_crash
from ...forwarding import in_stored_origin, stored_link_address
from ...logs import log_failure
from ...protocol import (
    INTERNAL_ERROR,
    LATEST,
    ConfigurationError,
    Fault,
    JSONObject,
    Pause,
    ProtocolError,
    Reply,
    ToolError,
    clip,
    encode_object,
)
from ...stores.once import Edit, Once, Patience
from ...stores.records import keep_trying
from ..quota import Quota
from ..tools.tool import text_result, tools_of
from .repository import TaskRepository
from .task import WORKER_STOPPED, Task

# Progress and looks for a cancellation reach the store this often, after a first burst. The
# heartbeat carries the rest.
_REPORT_SECONDS = 0.1
_BURST = 20


class TaskChannel(Channel):
    """Progress goes to the store, and cancellation comes from it."""

    is_a_tasks = True

    def __init__(self, tasks: TaskRepository, running: Task, answers: JSONObject) -> None:
        super().__init__()
        self._tasks = tasks
        self.answers = answers
        self.stored = running
        self._message: str | None = None
        self._next_report = -math.inf
        self.finished = threading.Event()

    def link_address(self) -> str | None:
        return stored_link_address(self.stored.meta)

    def report_progress(self, token: Any, report: JSONObject) -> None:
        total = f" of {report['total']}" if "total" in report else ""
        self._message = clip(report.get("message") or f"{report['progress']}{total}", 1000)
        now = time.monotonic()
        if now >= self._next_report:
            self._next_report = next_turn(self._next_report, now, _REPORT_SECONDS, _BURST)
            self._write_and_check()

    def is_cancelled(self, request_id: bytes) -> bool:
        now = time.monotonic()
        if now >= self.next_cancel_check:
            self.next_cancel_check = next_turn(self.next_cancel_check, now, _REPORT_SECONDS, _BURST)
            self._write_and_check()
        return self.cancelled

    def keep_lease(self) -> None:
        while not self.finished.wait(min(1, self._tasks.settings.lease / 4)):
            self._write_and_check()

    def _write_and_check(self) -> None:
        try:
            if not self._tasks.change(self.stored.id, self._update, self.stored):
                self.cancelled = True
        except Exception as error:  # The work goes on: the store may be back within the lease.
            log_failure("the task store", error, with_traceback=False)

    def _update(self, task: Task) -> bool:
        """Store the latest progress, and extend the lease. Returns whether to go on working."""
        if task.state != "running":
            return False
        if task.message != self._message:
            task.move("running", self._message)
        if task.deadline - time.time() < self._tasks.settings.lease * 0.8:
            self._tasks.set_deadline(task)
        return not task.cancel_requested


class Worker:
    """Runs one server's tasks, on whichever thread or machine its runner chose."""

    def __init__(self, engine: Engine, tasks: TaskRepository) -> None:
        self._engine, self._tasks = engine, tasks
        self._running: dict[str, TaskChannel] = {}

    def abandon(self, task_id: str) -> None:
        """The process is exiting with this task unfinished. Say so now, not a lease later."""
        channel = self._running.get(task_id)

        def give_up(task: Task) -> None:
            if task.state == "queued":
                task.deadline = 0  # The next poll hands it to another worker.
            elif task.state == "running" and channel is not None:
                task.fail(WORKER_STOPPED)

        if channel is not None:
            channel.cancelled = True  # So that it rolls back, should it still reach its end.
        with self._engine.integration.outside_request():
            self._tasks.change(task_id, give_up)

    def __call__(self, task_id: str) -> None:
        self._engine.settle()
        once = Once(self._tasks, task_id, Patience(on_this_thread=self._tasks.settings.lease))
        interrupted = Reply.failure(Fault.INTERNAL.error("The task was interrupted."))
        # The store may be the framework's database, whose connections it has to close.
        with self._engine.integration.outside_request():
            once.run(self._take, self._work, if_interrupted=partial(_finish, interrupted, {}))

    def _take(self, task: Task) -> bool:
        """Of all the workers that were handed this task, only one can move it to running."""
        task.give_up_after(self._tasks.settings.max_wait)
        if task.state != "queued":
            return False
        self._set_running(task)
        return True

    def _set_running(self, task: Task) -> None:
        task.move("running")
        self._tasks.set_deadline(task)
        task.arguments = {}
        task.answers = {}

    def _work(self, task: Task) -> Edit[Task]:
        """`task` is as it was before the claim, and so still has its arguments."""
        running = replace(task)
        self._set_running(running)
        channel = TaskChannel(self._tasks, running, task.answers)
        heartbeat = threading.Thread(
            target=self._keep_lease, args=(channel,), name="mcp-wsgi-lease", daemon=True
        )
        self._running[task.id] = channel
        try:
            heartbeat.start()
        except RuntimeError:  # The process is exiting. Nothing has run, so another worker may.
            self._running.pop(task.id, None)
            return partial(_hand_back, task)
        try:
            reply = self._reply_of(task, channel)
        finally:
            channel.finished.set()
            heartbeat.join()
            self._running.pop(task.id, None)
        if reply.pause is not None:
            wait = partial(self._wait_for_user, task, channel, reply.pause)
            reply = keep_trying(wait, self._tasks.settings.lease) or reply
        return partial(_finish, reply, task.arguments)

    def _keep_lease(self, channel: TaskChannel) -> None:
        with self._engine.integration.outside_request():
            channel.keep_lease()

    def _reply_of(self, task: Task, channel: TaskChannel) -> Reply:
        try:
            return self._call(task, channel)
        except ProtocolError as error:
            return Reply.failure(error)
        except ToolError as error:
            return _tool_error(error)
        except Exception as error:
            crash = Crash(report_crash("a task", error, self._engine.settings, None))
            return Reply.failure(Fault.INTERNAL.error(str(crash)))

    def _wait_for_user(self, task: Task, channel: TaskChannel, pause: Pause) -> Reply | None:
        """Take a place in the caller's quota. If there is none, returns how the task must end."""
        kept = {"arguments": task.arguments, **pause._asdict()}
        try:
            quota_of(self._engine, channel.identity).wait_for_user(task.id, pause.ttl, kept)
        except Limited as error:
            return _tool_error(error)
        return None

    def _call(self, task: Task, channel: TaskChannel) -> Reply:
        """A task is the `tools/call` that it stands for, and takes the same way through.

        It runs as the caller who started it, or not at all. An integration only loads again what
        could not be stored, such as the user and the token, and refuses if it cannot.
        """
        engine, params = self._engine, {"name": task.tool, "arguments": task.arguments}
        tools = engine.feature(tools_of)
        tools.load()  # A worker may never have listed them.
        if task.tool not in tools.entries:
            raise ProtocolError(INTERNAL_ERROR, f"The worker has no tool named {task.tool}.")
        message = {"jsonrpc": "2.0", "id": task.id, "method": "tools/call"}
        stored = None if task.identity is None else Identity(**task.identity)
        with in_stored_origin(task.meta) as meta, engine.integration.resume(stored, task.carried):
            channel.identity = stored and engine.integration.restore(stored, task.carried)
            if stored is not None and channel.identity is None:
                raise ProtocolError(INTERNAL_ERROR, "The caller's account is no longer active.")
            if caller_key(channel.identity) != caller_key(stored):
                raise ConfigurationError("An integration's restore has returned another caller.")
            engine.integration.release()  # Finding the caller must not leave a connection idle.
            reply = engine.answer(message | {"params": params | {"_meta": meta}}, channel, LATEST)
        assert reply is not None, "A request always has a reply."
        return reply


def quota_of(engine: Engine, caller: Identity | None) -> Quota:
    """The one that the caller's other questions and approvals count against."""
    return Quota(engine.settings.stores.records(), engine.settings.name, caller_key(caller))


def _hand_back(claimed: Task, task: Task) -> None:
    if task.state == "running":
        task.move("queued")
        task.arguments, task.answers, task.deadline = claimed.arguments, claimed.answers, 0


def _tool_error(error: ToolError) -> Reply:
    return Reply(b"", result=text_result(str(error), is_error=True))


def _finish(reply: Reply, arguments: JSONObject, task: Task) -> None:
    if task.state != "running":  # Its lease ended, and a client may have been told so.
        return
    if reply.result is not None and reply.pause is None:
        task.complete(json.loads(encode_object(reply.result)))
    elif task.cancel_requested:
        task.move("cancelled")
    elif reply.pause is not None:
        task.arguments = arguments
        task.ask(reply.pause)
    else:
        task.fail(reply.error or WORKER_STOPPED)
