"""`python -m mcp_wsgi`."""

from .cli import main

raise SystemExit(main())
