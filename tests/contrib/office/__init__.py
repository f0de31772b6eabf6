"""A site that has only the admin."""
