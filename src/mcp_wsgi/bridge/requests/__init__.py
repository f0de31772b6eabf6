"""From a tool's arguments to the request that a REST client would send. Start at `building.py`."""
