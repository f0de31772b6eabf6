"""Django's forms and REST framework's serializers as JSON Schemas, and as a tool's parameters."""
