from django.core.wsgi import get_wsgi_application

from mcp_wsgi import streaming

application = streaming(get_wsgi_application())
