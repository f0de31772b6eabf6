"""Reads and changes stored tasks.

A change is a function that edits a `Task`. It goes through `swap`, so any number of workers may
race, and an edit must do nothing but change the task.
"""

import math
import time
from collections.abc import Callable
from typing import TypeVar

from ...stores.records import TaskStore, swap
from ...stores.resolver import Stores
from .runners import Tasks
from .task import Task

T = TypeVar("T")


class TaskRepository:
    """The tasks in one server's store."""

    def __init__(self, settings: Tasks, stores: Stores) -> None:
        self.settings = settings
        self._stores = stores

    @property
    def store(self) -> TaskStore:
        return self._stores.tasks()

    def create(self, task: Task) -> None:
        self.set_deadline(task)
        if not self.store.put(task.id, task.record(), None, self._lifetime(task)):
            raise RuntimeError("The task store refused a new task.")

    def read(self, task_id: str) -> Task | None:
        return _parsed(self.store.get(task_id))

    def change(
        self, task_id: str, edit: Callable[[Task], T], if_lost: Task | None = None
    ) -> T | None:
        """Returns what the `edit` that was stored returned; `None` if there is no such task.

        A worker passes its own copy as `if_lost`, for a Redis that has restarted and kept nothing.
        """

        def rewrite(record: str | None) -> tuple[str | None, float, T | None]:
            if record is None and if_lost is not None:
                record = if_lost.record()
            task = _parsed(record)
            if task is None:
                return None, 0, None
            outcome = edit(task)
            return task.record(), self._lifetime(task), outcome

        return swap(self.store, task_id, rewrite)

    def set_deadline(self, task: Task) -> None:
        """Say when somebody should look into the task, if nothing has been heard of it by then."""
        longest = self.settings.max_wait if task.state == "queued" else math.inf
        task.deadline = time.time() + min(self.settings.lease, longest)

    def _lifetime(self, task: Task) -> float:
        # An active task outlives its deadline, so that a poll can still learn what became of it.
        slack = self.settings.lease + self.settings.max_wait if task.is_active else 0
        return self.settings.ttl + slack


def _parsed(record: str | None) -> Task | None:
    is_document = record is not None and record.startswith('{"kind":')
    return None if record is None or is_document else Task.parse(record)
