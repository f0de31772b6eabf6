"""The ways into a site: one for any WSGI application, and one each for Django's and Flask's."""
