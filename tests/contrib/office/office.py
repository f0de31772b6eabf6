"""`Office`: a new admin site for each test, and an assistant that uses it."""

from django.contrib import admin
from django.urls import path

from mcp_wsgi import Server
from mcp_wsgi.contrib.django import DatabaseTaskStore, identity_for
from mcp_wsgi.contrib.django_admin import include_admin
from mcp_wsgi.testing import Client


class Office:
    """Register models, and then call tools. `asked` has the questions so far."""

    def __init__(self, settings, user):
        self.site = admin.AdminSite()
        self.user = user
        self.options = {"write": True}
        self.models = ()
        self.patterns = []
        self.asked = []
        self.answer = lambda: True
        self._settings = settings
        self.server = Server("office", "1", secret=settings.SECRET_KEY, store=DatabaseTaskStore())
        self._is_open = False

    def register(self, model, base=admin.ModelAdmin, **attributes):
        self.site.register(model, type("Admin", (base,), attributes))

    def open(self):
        if not self._is_open:
            self._is_open = True
            patterns = [path("admin/", self.site.urls), *self.patterns]
            self._settings.ROOT_URLCONF = type("URLconf", (), {"urlpatterns": patterns})
            include_admin(self.server, *self.models, site=self.site, **self.options)
        return self.server

    def client(self, **options):
        def answer(question):
            self.asked.append(question["message"])
            return self.answer()

        return Client(self.open(), identity_for(self.user), answer=answer, **options)

    def call(self, tool, model=None, **arguments):
        if model is not None:
            arguments["model"] = model._meta.label_lower
        return self.client().call_tool(f"admin_{tool}", arguments)

    def do(self, tool, model=None, **arguments):
        result = self.call(tool, model, **arguments)
        assert not result.is_error, result.text
        return result.structured

    def refusal(self, tool, model=None, **arguments):
        result = self.call(tool, model, **arguments)
        assert result.is_error, result.text
        return result.text


def inline(model, **attributes):
    return type("Inline", (admin.TabularInline,), {"model": model, **attributes})


def own_templates(settings, templates):
    loaders = [
        ("django.template.loaders.locmem.Loader", templates),
        "django.template.loaders.app_directories.Loader",
    ]
    usual = settings.TEMPLATES[0]
    options = {**usual["OPTIONS"], "loaders": loaders}
    settings.TEMPLATES = [{**usual, "APP_DIRS": False, "OPTIONS": options}]


def in_kolkata(get_response):
    """Middleware that gives each user their own time zone and language."""
    from django.utils import timezone, translation

    def middleware(request):
        with timezone.override("Asia/Kolkata"), translation.override("de"):
            return get_response(request)

    return middleware


def to_the_terms(get_response):
    from django.shortcuts import redirect

    return lambda request: redirect("/terms/")
