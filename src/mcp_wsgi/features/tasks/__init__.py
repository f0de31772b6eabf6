"""The Tasks extension. A server that has no task tool never imports this package."""
