"""Stores and runners for `@server.tool(task=True)`."""

from .features.tasks.runners import QueueFull, TaskRunner, Tasks, ThreadRunner
from .stores.records import TaskStore
from .stores.sqlite import SQLiteTaskStore

__all__ = ["QueueFull", "SQLiteTaskStore", "TaskRunner", "TaskStore", "Tasks", "ThreadRunner"]
