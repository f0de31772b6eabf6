"""The admin's tools beside its own pages, and beside django-admin-mcp."""

import json
from urllib.parse import urlencode

from . import drivers, stack, workloads

ROUNDS, TURN_SECONDS = 40, 0.1


def against_the_pages():
    return stack.rows_from(__name__)


def start():
    from . import whole_site as site

    # isort: split
    from django.contrib import admin
    from django.contrib.auth.models import Permission, User
    from django.urls import include, path
    from django_admin_mcp import MCPAdminMixin
    from django_admin_mcp.models import MCPToken

    from mcp_wsgi import Server
    from mcp_wsgi.contrib.django_access import assistant_urls
    from mcp_wsgi.contrib.django_admin import include_admin
    from tests.contrib.office.models import Folder, Line, Memo
    from tests.contrib.office.office import inline

    @admin.register(Memo)
    class MemoAdmin(MCPAdminMixin, admin.ModelAdmin):
        mcp_expose, list_per_page, search_fields = True, 25, ("title",)
        list_display = "title", "priority", "folder", "due", "pinned"
        list_filter, list_select_related = ("priority", "pinned"), ("folder",)
        inlines = (inline(Line),)

    site.migrate()
    root, folder = User.objects.create_superuser("root"), Folder.objects.create(name="Kitchen")
    Memo.objects.bulk_create(Memo(title="No coffee", folder=folder) for _ in range(200))
    Line.objects.bulk_create(Line(memo_id=1, text="Beans") for _ in range(3))
    server = Server("office", "1")
    include_admin(server, write=True)
    site.urlpatterns += assistant_urls(server, site.ADDRESS)
    site.urlpatterns += [path("admin/", admin.site.urls)]
    site.urlpatterns += [path("peer/", include("django_admin_mcp.urls"))]
    peers = MCPToken.objects.create(name="benchmark", user=root)
    peers.permissions.set(Permission.objects.all())
    return site, root, peers.get_plaintext_token()


def as_a_person(site, root):
    """What each job takes in a browser. To save is to open the form and send it."""
    from django.test import Client

    from tests.support.forms import last_form

    browser = Client(headers={"Host": "127.0.0.1"})
    browser.force_login(root)
    change = "/admin/office/memo/1/change/"
    filled = urlencode(last_form(browser.get(change)).sent_by(), doseq=True).encode()
    cookie = {"Cookie": "; ".join(f"{e.key}={e.value}" for e in browser.cookies.values())}
    app, get = site.application(), workloads.Work(cookie, b"", stack.is_right)
    form = {"CONTENT_TYPE": "application/x-www-form-urlencoded"}
    listing = drivers.wsgi(app, "/admin/office/memo/", "GET")
    opening = drivers.wsgi(app, change, "GET")
    posting = drivers.wsgi(lambda environ, start: app(environ | form, start), change)

    def saving(work, times):
        assert posting(work._replace(body=filled), times) == b"", "It has not redirected."
        return opening(work, times)

    return [(stack.as_a_result(send), get) for send in (listing, opening, saving)]


def rows():
    site, root, peers_token = start()
    app, token, title = site.application(), site.personal_token(root), {"title": "No coffee"}
    ours = [
        stack.call(token, "admin_list", model="office.memo"),
        stack.call(token, "admin_get", model="office.memo", id=1),
        stack.call(token, "admin_change", model="office.memo", id=1, values=title),
    ]
    theirs = [
        stack.call(peers_token, "list_memo", limit=25),
        stack.call(peers_token, "get_memo", id=1, include_inlines=True),
        stack.call(peers_token, "update_memo", id=1, data=title),
    ]
    yield ["", "The admin's pages", "Our tool", "django-admin-mcp's tool"]
    names = "List 25 rows", "Open a row with 3 inline rows", "Open it and save"
    for name, page, our, their in zip(names, as_a_person(site, root), ours, theirs, strict=True):
        entries = {"page": page, "ours": (drivers.wsgi(app), our)}
        entries["theirs"] = drivers.wsgi(app, "/peer/"), their
        times = drivers.race(entries, ROUNDS, TURN_SECONDS)
        yield [name, *(drivers.against_the_first(times, each) for each in entries)]


if __name__ == "__main__":
    print(json.dumps(list(rows())))
