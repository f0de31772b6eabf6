"""The bridge's one way into a Django site. Start at `handler.py`."""
