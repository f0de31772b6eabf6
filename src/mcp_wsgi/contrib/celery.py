"""Tasks on Celery's workers. Only a task's id travels through the broker."""

from collections.abc import Callable
from typing import Any

import celery

from ..supported import require

__all__ = ["CeleryRunner"]

require("celery")


class CeleryRunner:
    """A `TaskRunner`. `options`, such as `queue=`, go to `apply_async`.

    The worker must import the module that registers the server's tools.
    """

    def __init__(self, app: celery.Celery, **options: Any) -> None:
        self._app = app
        self._options = options

    def attach(self, server_name: str, run: Callable[[str], None]) -> Callable[[str], object]:
        """See `TaskRunner.attach`."""

        # A second delivery is harmless, so a message may stay in the queue until it is done.
        @self._app.task(
            name=f"mcp_wsgi.run_task.{server_name}",
            ignore_result=True,
            acks_late=True,
            shared=False,
        )
        def run_task(task_id: str) -> None:
            run(task_id)

        return lambda task_id: run_task.apply_async((task_id,), **self._options)
