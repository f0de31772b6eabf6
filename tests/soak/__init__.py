"""The Django example under mixed load, while its workers and its database are restarted."""
