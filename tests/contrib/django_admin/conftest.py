"""These run under pytest-django, in a process of their own: see `tests/support/sites.py`."""

import pytest


@pytest.fixture
def root(db, django_user_model):
    return django_user_model.objects.create_superuser("root")


@pytest.fixture
def staff(db, django_user_model):
    """Makes a member of staff who has these permissions, such as "view_memo"."""
    from django.contrib.auth.models import Permission

    def staff(*codenames, name="ann"):
        user = django_user_model.objects.create_user(name, is_staff=True)
        user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
        return user

    return staff


@pytest.fixture
def office(settings, root):
    from tests.contrib.office.office import Office

    return Office(settings, root)


@pytest.fixture
def memo(db):
    from tests.contrib.office.models import Memo

    return Memo.objects.create(id=2, title="No coffee")
