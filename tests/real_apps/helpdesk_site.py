"""django-helpdesk and djoser: their URLs, some rows, and jobs for two customers and a manager."""

from django.urls import include, path

from .samples import LOG

urlpatterns = [
    path("api/auth/", include("djoser.urls")),
    path("api/auth/", include("djoser.urls.authtoken")),
    path("", include("helpdesk.urls")),
]


def prepare(users):
    from helpdesk.models import CustomField, Queue, Ticket

    queue = Queue.objects.create(title="Coffee", slug="coffee")
    Ticket.objects.create(title="Cold", queue=queue, submitter_email=users["ann"].email)
    CustomField.objects.create(name="floor", label="Floor", data_type="integer", ordering=1)
    ticket = {"queue": 1, "title": "None left", "description": "At all.", "priority": 2}
    return [
        ("POST", "/api/tickets/", ticket | {"submitter_email": "a@b.example", "custom_floor": 3}),
        ("POST", "/api/tickets/", ticket | {"queue": 9}),
        ("PATCH", "/api/tickets/1/", {"status": 3, "custom_floor": 4}),
        ("PUT", "/api/tickets/1/", ticket),
        ("GET", "/api/tickets/?status=Open", None),
        ("GET", "/api/user_tickets/?page_size=1", None),
        ("POST", "/api/followups/", {"ticket": 1, "title": "Seen", "comment": "Yes."}),
        ("POST", "/api/tickets/", ticket | {"attachment": LOG}),
        ("POST", "/api/followups/", {"ticket": 1, "title": "Logs", "attachments": [LOG]}),
        ("POST", "/api/followups-attachments/", {"followup": 1, "file": LOG}),
        ("PUT", "/api/followups-attachments/1/", {"followup": 1, "file": LOG}),
        (
            "POST",
            "/api/users/",
            {"username": "cy", "email": "c@b.example", "password": "long-secret"},
        ),
        ("PATCH", "/api/auth/users/me/", {"email": "new@b.example"}),
        ("PATCH", "/api/auth/users/1/", {"email": "newer@b.example"}),
        ("POST", "/api/auth/users/set_password/", {"current_password": "no", "new_password": "x"}),
        (
            "POST",
            "/api/auth/users/set_username/",
            {"current_password": "pw", "new_username": "dee"},
        ),
        ("DELETE", "/api/auth/users/me/", {"current_password": "no"}),
        ("DELETE", "/api/tickets/2/", None),
    ]
