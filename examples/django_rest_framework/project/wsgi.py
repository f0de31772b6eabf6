import os

from django.core.wsgi import get_wsgi_application

from mcp_wsgi import streaming

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
application = streaming(get_wsgi_application())
