import uuid

from django.db import models
from oauth2_provider import models as toolkit


class Token(toolkit.AbstractAccessToken):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    source_refresh_token = id_token = None


class Note(models.Model):
    text = models.TextField()
