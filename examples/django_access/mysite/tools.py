from django.conf import settings
from django.http import HttpRequest

from mcp_wsgi import Context, ProtectedResource, RequireAny, Server, WSGIApp
from mcp_wsgi.contrib import django_access, oauth_toolkit

server = Server("mysite", "1.0.0")
django_access.record_calls(server)


@server.tool(read_only=True, scopes=["profile"])
def who_am_i(ctx: Context[HttpRequest]) -> str:
    """Tell the signed-in user's name."""
    return ctx.request.user.get_username()


URL = f"{settings.SITE_URL}/mcp"
tokens = RequireAny(django_access.authenticator(), oauth_toolkit.authenticator(resource=URL))
oauth = ProtectedResource(URL, [settings.SITE_URL], scopes=["profile"])
endpoint = WSGIApp(server, authenticator=tokens, oauth=oauth)
