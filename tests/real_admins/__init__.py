"""Does jobs in real admins twice: as a person would, and through the tools."""
