"""The tool that every set-up in this folder serves."""

import time

from mcp_wsgi import Context, tool


@tool(task=True, read_only=True)
def export(pages: int, ctx: Context) -> str:
    """Export a report. It takes a while."""
    if pages > 10 and not ctx.confirm(f"Export all {pages} pages?"):
        return "Not exported."
    for page in range(pages):
        ctx.progress(page, pages)
        time.sleep(0.01)
    return f"Exported {pages} pages."
