"""The Django admin as eight tools, for a site that has no API.

Each tool sends the admin's own views the requests that a browser would, through the site's
middleware, as the staff user who is calling. So every rule holds, wherever it is written.

    include.py, rules.py    `include_admin`, and which models it opens for what
    tools.py                the eight descriptions and schemas
    door.py, browser.py     one request, and reading its response while still inside the middleware
    secrets.py, values.py   what is never shown, and how the rest becomes JSON
    forms/                  a page's form: what it holds, filling it in, and not losing an update
    jobs/                   what each tool does
"""

from .include import include_admin

__all__ = ["include_admin"]
