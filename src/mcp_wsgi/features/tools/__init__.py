"""Tools: functions that the assistant calls."""
