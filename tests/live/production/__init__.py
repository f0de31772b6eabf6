"""A Django site with the settings that production has. See `test_production.py`."""
