"""Streamable HTTP over WSGI: admission, headers, statuses and event streams."""
