from shop.tools import app

from mcp_wsgi.contrib.django import mcp_urls

urlpatterns = [*mcp_urls(app, "mcp")]
