"""The admin's pages: every token and grant, to see and to revoke, and the call log."""

from django.apps import apps
from django.contrib import admin

from ..models import Call, OAuthGrant, PersonalToken
from .calls import CallAdmin
from .grants import GrantAdmin
from .tokens import TokenAdmin

__all__ = ["CallAdmin", "GrantAdmin", "TokenAdmin"]

admin.site.register(PersonalToken, TokenAdmin)
admin.site.register(Call, CallAdmin)
if apps.is_installed("oauth2_provider"):
    admin.site.register(OAuthGrant, GrantAdmin)
