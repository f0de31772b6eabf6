"""The wire: JSON, the JSON-RPC envelope, errors, revisions and content blocks."""
