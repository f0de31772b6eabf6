"""Django REST framework: its views as tools, and its authentication classes."""

from ...supported import require

require("djangorestframework")

from .authentication import authenticator
from .urlconf import include_api
from .viewsets import include_viewset

__all__ = ["authenticator", "include_api", "include_viewset"]
