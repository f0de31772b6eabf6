"""Runs a stored task: claims it, keeps its lease alive, makes the call, and records the end."""

import json
import threading
import time
from typing import Any

from ...core.answers import Answers
from ...core.calls import insufficient_scope
from ...core.catalogue import Catalogue
from ...core.identity import Identity, missing_scopes
from ...core.logs import log_failure
from ...core.parts import Parts
from ...core.request import Channel, Request
from ...protocol.envelope import Interim, Result
from ...protocol.errors import INTERNAL_ERROR, Fault, ProtocolError, clip
from ...protocol.revisions import LATEST
from ...protocol.wire import JSONObject
from ..tools import Tool
from .ledger import Ledger
from .task import Task

# Progress reaches the store this often, after a first burst. The heartbeat carries the rest.
_REPORT_SECONDS = 0.1
_BURST_SECONDS = 2


class TaskChannel(Channel):
    """Progress goes to the store, and cancellation comes from it."""

    def __init__(self, ledger: Ledger, task_id: str) -> None:
        self._ledger = ledger
        self._task_id = task_id
        self._message: str | None = None
        self._next_report = -_BURST_SECONDS * 1.0
        self.finished = threading.Event()

    def progress(self, token: Any, report: JSONObject) -> None:
        total = f" of {report['total']}" if "total" in report else ""
        self._message = clip(report.get("message") or f"{report['progress']}{total}", 1000)
        now = time.monotonic()
        if now >= self._next_report:
            self._next_report = max(self._next_report, now - _BURST_SECONDS) + _REPORT_SECONDS
            self._sync()

    def is_cancelled(self) -> bool:
        self._sync()
        return self.cancelled

    def beat(self) -> None:
        while not self.finished.wait(min(1, self._ledger.settings.lease / 4)):
            self._sync()

    def _sync(self) -> None:
        try:
            if not self._ledger.change(self._task_id, self._refresh):
                self.cancelled = True
        except Exception as error:  # The work goes on: the store may be back within the lease.
            log_failure("the task store", error, with_traceback=False)

    def _refresh(self, task: Task) -> bool:
        if task.state != "running":
            return False
        if task.message != self._message:
            task.move("running", self._message)
        if task.deadline - time.time() < self._ledger.settings.lease * 0.8:
            self._ledger.renew(task)
        return not task.cancel_requested


class Execution:
    def __init__(self, parts: Parts, tools: Catalogue[Tool], ledger: Ledger) -> None:
        self._parts = parts
        self._tools = tools
        self._ledger = ledger

    def run(self, task_id: str) -> None:
        task = self._ledger.change(task_id, self._claim)
        if task is None:
            return
        channel, answers = TaskChannel(self._ledger, task_id), Answers(task.answers)
        heartbeat = threading.Thread(target=channel.beat, name="mcp-wsgi-lease", daemon=True)
        heartbeat.start()
        outcome: Result | ProtocolError = Fault.INTERNAL.error("The task was interrupted.")
        try:
            outcome = self._call(task, channel, answers)
        except ProtocolError as error:
            outcome = error
        except Exception as error:
            outcome = Fault.INTERNAL.error(str(self._parts.calls.failures.crash(error, "a task")))
        finally:
            channel.finished.set()
            heartbeat.join()
            self._ledger.insist(task_id, lambda stored: _finish(stored, outcome, answers))

    def _claim(self, task: Task) -> Task | None:
        task.give_up_after(self._ledger.settings.max_wait)
        if task.state != "queued":
            return None
        task.move("running")
        self._ledger.renew(task)
        return task

    def _call(self, task: Task, channel: Channel, answers: Answers) -> Result:
        calls, hosting = self._parts.calls, self._parts.hosting
        tool = self._tools.entries.get(task.tool)
        if tool is None:
            raise ProtocolError(INTERNAL_ERROR, f"The worker has no tool named {task.tool}.")
        with hosting.entered():
            if task.identity is not None:
                caller = hosting.restore(Identity(**task.identity))
                if caller is None:
                    raise ProtocolError(INTERNAL_ERROR, "The caller's account is no longer active.")
                channel.identity = self._parts.expanded(caller)
            if missing_scopes(tool.scopes, channel.identity):
                raise insufficient_scope(tool.scopes)
            request = Request("tools/call", {}, task.meta, LATEST, channel.identity, channel)
            request.answers = answers
            return calls.run(request, tool, task.tool, task.arguments, calls.execute)


def _finish(task: Task, outcome: Result | ProtocolError, answers: Answers) -> None:
    if task.state != "running":  # Its lease ended, and a client may have been told so.
        return
    if isinstance(outcome, str):
        task.result = json.loads(f"{{{outcome}}}")
        task.move("completed")
    elif task.cancel_requested:
        task.move("cancelled")
    elif isinstance(outcome, Interim):
        task.ask(outcome.members["inputRequests"], answers.used)
    else:
        task.fail(outcome)
