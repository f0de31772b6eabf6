"""From a site's response to a tool's result, within what a client shows. Start at `rest.py`."""
