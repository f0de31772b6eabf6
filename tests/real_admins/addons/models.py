"""One for each add-on."""

from django.db import models
from djmoney.models.fields import MoneyField
from mptt.models import MPTTModel, TreeForeignKey
from parler.models import TranslatableModel, TranslatedFields
from polymorphic.models import PolymorphicModel
from simple_history.models import HistoricalRecords
from solo.models import SingletonModel


class Named(models.Model):
    name = models.CharField(max_length=50)

    class Meta:
        abstract = True

    def __str__(self):
        return self.name


class Exported(Named):
    published = models.DateField(null=True, blank=True)


class Versioned(Named):
    text = models.TextField(blank=True)


class Remembered(Named):
    count = models.IntegerField(default=0)
    history = HistoricalRecords()


class Guarded(Named):
    pass


class Branch(MPTTModel, Named):
    parent = TreeForeignKey("self", models.CASCADE, null=True, blank=True)


class Animal(PolymorphicModel, Named):
    pass


class Dog(Animal):
    tricks = models.IntegerField(default=0)


class Translated(TranslatableModel):
    rank = models.IntegerField(default=0)
    translations = TranslatedFields(title=models.CharField(max_length=50))


class Priced(Named):
    price = MoneyField(max_digits=10, decimal_places=2, default_currency="EUR")


class Setup(SingletonModel, Named):
    pass


class Book(Named):
    slug = models.SlugField()
    keywords = models.ManyToManyField(Guarded, blank=True)
    source = models.ForeignKey(Versioned, models.SET_NULL, null=True, blank=True)
    is_out = models.BooleanField(default=True)


class Section(Named):
    book = models.ForeignKey(Book, models.CASCADE)


class Item(Named):
    section = models.ForeignKey(Section, models.CASCADE)
    count = models.IntegerField(default=3)
