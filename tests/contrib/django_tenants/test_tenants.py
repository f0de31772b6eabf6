"""django-tenants, with no glue. It runs in a process of its own: see `tests/support/sites.py`."""

import os
import threading

import django
import pytest
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from mcp_wsgi import Context, Identity, ProtocolError, RateLimit, Server, WSGIApp
from mcp_wsgi.contrib.django import identity_for, mcp_urls
from mcp_wsgi.tasks import SQLiteTaskStore, Tasks
from mcp_wsgi.testing import Client
from tests.support.messages import SECRET
from tests.support.postgres import PORT_VARIABLE, new_database

OWN = ["django.contrib.contenttypes", "django.contrib.auth"]
SHARED = ["django_tenants", "tests.contrib.customers", *OWN]
settings.configure(
    ALLOWED_HOSTS=["*"],
    DATABASES={
        "default": new_database(os.environ[PORT_VARIABLE])
        | {"ENGINE": "django_tenants.postgresql_backend"}
    },
    DATABASE_ROUTERS=["django_tenants.routers.TenantSyncRouter"],
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    INSTALLED_APPS=SHARED,
    SHARED_APPS=SHARED,
    TENANT_APPS=OWN,
    TENANT_MODEL="customers.Customer",
    TENANT_DOMAIN_MODEL="customers.Domain",
    MIDDLEWARE=["django_tenants.middleware.main.TenantMainMiddleware"],
)
django.setup()

from django.contrib.auth.models import User  # noqa: E402
from django.core.handlers.wsgi import WSGIHandler  # noqa: E402
from django.urls import clear_url_caches  # noqa: E402
from django_tenants.utils import tenant_context  # noqa: E402

from tests.contrib.customers.models import Customer, Domain  # noqa: E402


@pytest.fixture(scope="module", autouse=True)
def tenants():
    call_command("migrate_schemas", "--shared", verbosity=0)
    with connection.schema_editor() as editor:
        editor.create_model(Customer)
        editor.create_model(Domain)
    for name in "public", "acme", "globex", "doomed":
        (customer := Customer(schema_name=name)).save(verbosity=0)
        Domain.objects.create(tenant=customer, domain=f"{name}.example")
        with tenant_context(customer):
            User.objects.create(pk=1, username=f"first of {name}", is_superuser=name == "public")


class Site:
    def __init__(self, folder, authenticator):
        tasks = Tasks(SQLiteTaskStore(folder / "db"), lambda task_id: None)
        self.server = server = Server("test", "1", tasks=tasks, secret=SECRET)

        @server.tool(task=True)
        def who(ctx: Context) -> list:
            tenant = ctx.identity and ctx.identity.tenant
            return [tenant, connection.tenant.schema_name, User.objects.get().username]

        @server.tool(rate_limit=RateLimit(1))
        def scarce() -> None: ...

        @server.tool
        def wipe(ctx: Context) -> bool:
            return ctx.confirm("Wipe?")

        patterns = mcp_urls(WSGIApp(server, authenticator=authenticator))
        settings.ROOT_URLCONF = type("URLconf", (), {"urlpatterns": patterns})
        clear_url_caches()

    def client(self, tenant):
        headers = {"Host": f"{tenant}.example"}
        return Client(WSGIHandler(), token="t", headers=headers, tasks=True, answer=bool)

    def start(self, tenant):
        return {"taskId": self.client(tenant).request("tools/call", {"name": "who"})["taskId"]}

    def work(self, task):
        (worker := threading.Thread(target=self.server.run_task, args=task.values())).start()
        worker.join()


AUTHENTICATORS = {
    "identity_for": lambda token: identity_for(User.objects.get(pk=1)),
    "plain": lambda token: Identity("1"),
    "anonymous": None,
}


@pytest.fixture(params=AUTHENTICATORS)
def site(request, tmp_path):
    site = Site(tmp_path, AUTHENTICATORS[request.param])
    site.is_anonymous = request.param == "anonymous"
    return site


def test_a_task_runs_in_its_callers_schema_and_is_that_callers_alone(site):
    task = site.start("acme")
    site.work(task)
    seen = site.client("acme").request("tasks/get", task)["result"]["structuredContent"]
    assert seen == [None if site.is_anonymous else "acme", "acme", "first of acme"]
    for other in "globex", "public":
        with pytest.raises(ProtocolError, match="no such task"):
            site.client(other).request("tasks/get", task)


def test_a_confirmation_counts_in_one_tenant_only(site):
    asked = site.client("acme").request("tools/call", {"name": "wipe"})
    answers = dict.fromkeys(asked["inputRequests"], {"action": "accept"})  # noqa: RUF024
    retry = {"name": "wipe", "requestState": asked["requestState"], "inputResponses": answers}
    assert site.client("acme").request("tools/call", retry)["structuredContent"] is True
    with pytest.raises(ProtocolError, match="belongs to another request"):
        site.client("globex").request("tools/call", retry)


def test_each_tenant_has_its_own_limit(tmp_path):
    site = Site(tmp_path, AUTHENTICATORS["plain"])
    refused = [
        site.client(name).call_tool("scarce").is_error for name in ("acme", "globex", "acme")
    ]
    assert refused == [False, False, True]


def test_a_task_whose_tenant_has_gone_does_not_run_in_the_public_schema(tmp_path):
    site, ran = Site(tmp_path, AUTHENTICATORS["identity_for"]), []
    task = site.start("doomed")
    site.server.audit(ran.append)
    connection.set_schema_to_public()
    Customer.objects.get(schema_name="doomed").delete(force_drop=True)
    site.work(task)
    assert ran == [] and "no longer exists" in SQLiteTaskStore(tmp_path / "db").get(task["taskId"])
