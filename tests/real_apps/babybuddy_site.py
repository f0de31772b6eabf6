"""Baby Buddy: some rows, and jobs for a reader, a user with no rights, and a superuser."""

from core.models import Child
from django.contrib.auth.models import Permission

from .samples import photo


def token_for(user):
    return user.settings.api_key().key


def prepare(users):
    users["ann"].user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
    Child.objects.create(first_name="Ada", last_name="Lee", birth_date="2026-01-02")
    noon, later = "2026-06-01T12:00:00Z", "2026-06-01T12:20:00Z"
    meal = {"child": 1, "start": noon, "end": later, "type": "formula", "method": "bottle"}
    dose = {"child": 1, "name": "Paracetamol", "dosage": 2.5, "dosage_unit": "ml", "time": noon}
    child = {"first_name": "Bo", "last_name": "Lee", "birth_date": "2026-03-04"}
    return [
        ("POST", "/api/feedings/", meal | {"amount": 90, "tags": ["night"]}),
        ("POST", "/api/feedings/", meal),
        ("PATCH", "/api/feedings/1/", {"amount": 120, "method": "parent fed"}),
        ("POST", "/api/medication/", dose),
        ("PATCH", "/api/medication/1/", {"dosage": 5}),
        ("POST", "/api/changes/", {"child": 1, "time": noon, "wet": True, "solid": False}),
        ("POST", "/api/sleep/", {"child": 1, "start": later, "end": noon}),
        ("POST", "/api/weight/", {"child": 1, "weight": 7.25, "date": "2026-06-01"}),
        ("POST", "/api/timers/", {"child": 1, "name": "Nap", "start": noon}),
        ("PATCH", "/api/timers/1/restart/", None),
        ("POST", "/api/children/", child | {"picture": photo()}),
        ("PATCH", "/api/children/ada-lee/", {"picture": photo()}),
        ("POST", "/api/notes/", {"child": 1, "note": "A rash", "time": noon, "image": photo()}),
        ("GET", "/api/feedings/?child=1&limit=1&ordering=-start", None),
        ("GET", "/api/children/ada-lee/", None),
        ("DELETE", "/api/weight/1/", None),
        ("DELETE", "/api/children/bo-lee/", None),
    ]
