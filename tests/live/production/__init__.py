"""A Django site with the settings that production has. See `test_pools_and_outages.py`."""
