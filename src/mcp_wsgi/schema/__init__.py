"""JSON Schema: the validator, and the bridge between Python types and JSON values."""

from .validator import compile_schema, object_schema

__all__ = ["compile_schema", "object_schema"]
