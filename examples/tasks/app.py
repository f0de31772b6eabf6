"""One host: SQLite, and a pool of threads in each web worker."""

import reports

from mcp_wsgi import Server, WSGIApp
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks, ThreadRunner
from mcp_wsgi.testing import Client

tasks = Tasks(runner=ThreadRunner(threads=4, max_queued=256))
server = Server("reports", "1.0.0", store=SQLiteTaskStore("mcp-tasks.sqlite3"), tasks=tasks)
server.include(reports)
app = WSGIApp(server)

if __name__ == "__main__":
    print(Client(app, tasks=True, answer=lambda _: True).call_tool("export", pages=20).text)
