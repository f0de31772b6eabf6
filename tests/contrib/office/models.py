"""A field of each kind that a form can wear down."""

from django.conf import settings
from django.core.validators import MinValueValidator
from django.db import models
from django.utils import timezone


class Folder(models.Model):
    name = models.CharField(max_length=50)

    def __str__(self):
        return self.name


class Tag(models.Model):
    name = models.CharField(max_length=50)

    def __str__(self):
        return self.name


class Memo(models.Model):
    title = models.CharField(max_length=80)
    slug = models.SlugField(blank=True)
    body = models.TextField(blank=True, null=True)
    due = models.DateTimeField(blank=True, null=True)
    price = models.DecimalField(max_digits=9, decimal_places=3, blank=True, null=True)
    pinned = models.BooleanField(default=False)
    priority = models.IntegerField(choices=[(1, "Low"), (2, "Normal")], default=2)
    folder = models.ForeignKey(Folder, models.PROTECT, blank=True, null=True)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, blank=True, null=True)
    tags = models.ManyToManyField(Tag, blank=True)
    opened = models.DateTimeField(default=timezone.now)
    scan = models.FileField(blank=True)
    extra = models.JSONField(blank=True, null=True)

    def __str__(self):
        return self.title


class Line(models.Model):
    memo = models.ForeignKey(Memo, models.CASCADE)
    text = models.CharField(max_length=50)
    count = models.IntegerField(default=1)

    def __str__(self):
        return self.text


class Word(models.Model):
    word = models.CharField(max_length=50, primary_key=True)
    meaning = models.CharField(max_length=50, blank=True)


class Supplier(models.Model):
    name = models.CharField(max_length=50)
    api_key = models.CharField(max_length=50, blank=True)
    pin = models.CharField(max_length=50, blank=True)
    iban = models.CharField(max_length=50, blank=True)

    def __str__(self):
        return f"{self.name} ({self.api_key})"


class Delivery(models.Model):
    supplier = models.ForeignKey(Supplier, models.CASCADE)

    class Meta:
        verbose_name_plural = "deliveries"

    def __str__(self):
        return f"From {self.supplier}"


class Hook(models.Model):
    """An inline of a folder, whose text shows its secret."""

    folder = models.ForeignKey(Folder, models.CASCADE)
    name = models.CharField(max_length=50)
    api_key = models.CharField(max_length=50, blank=True)
    credentials = models.JSONField(blank=True, null=True)
    state = models.CharField(
        max_length=9, choices=[("new", "New"), ("paid", "Paid")], default="new"
    )
    email = models.EmailField(blank=True)

    def __str__(self):
        return f"{self.name} ({self.api_key})"


class Duty(models.Model):
    """It gives rights, and goes with its line."""

    line = models.ForeignKey(Line, models.CASCADE)
    permission = models.ForeignKey("auth.Permission", models.CASCADE)


class Shelf(models.Model):
    code = models.CharField(max_length=9, unique=True)


class Crate(models.Model):
    name = models.CharField(max_length=50, blank=True)
    weight = models.DecimalField(
        max_digits=5, decimal_places=2, default=0, validators=[MinValueValidator(0)]
    )
    shelf = models.ForeignKey(Shelf, models.CASCADE, to_field="code", null=True, blank=True)
    delivery = models.ForeignKey(Delivery, models.CASCADE, null=True, blank=True)

    def __str__(self):
        return self.name
