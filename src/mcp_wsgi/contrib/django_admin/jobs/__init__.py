"""What each of the eight tools does. Start at `job.py`."""
