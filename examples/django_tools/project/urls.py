from shop.tools import endpoint

from mcp_wsgi.contrib.django import mcp_urls

urlpatterns = [*mcp_urls(endpoint, "mcp")]
