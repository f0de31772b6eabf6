"""Integrations. Each imports the one package that it is named for, which the application brings."""
