from django.conf import settings
from django.db import models


class Ticket(models.Model):
    title = models.CharField(max_length=100)
    priority = models.IntegerField(choices=[(1, "Low"), (2, "Normal"), (3, "High")], default=2)
    assigned_to = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True
    )
    is_closed = models.BooleanField(default=False)

    def __str__(self) -> str:
        return str(self.title)
