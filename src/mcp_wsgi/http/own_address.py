"""The address at which a client has reached the endpoint, for links that go back to that client."""

import re
from typing import Any
from urllib.parse import quote

from ..auth.authenticator import Environ

_HOST = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:[0-9]{1,5})?", re.ASCII)


def address_of(environ: Environ, request: Any) -> str | None:
    """A client that forges these headers misleads only itself."""
    host = environ.get("HTTP_HOST") or f"{environ.get('SERVER_NAME')}:{environ.get('SERVER_PORT')}"
    if not _HOST.fullmatch(host):
        return None
    forwarded = environ.get("HTTP_X_FORWARDED_PROTO", "").partition(",")[0].strip().lower()
    # Under ASGI, only Django's request knows its scheme.
    is_secure = "https" in (
        forwarded,
        environ.get("wsgi.url_scheme"),
        getattr(request, "scheme", ""),
    )
    path = environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")
    is_decoded = hasattr(request, "META")  # Django has done that. WSGI gives the bytes as Latin-1.
    quoted = quote(path, encoding="utf-8" if is_decoded else "latin-1", errors="replace")
    return f"{'https' if is_secure else 'http'}://{host}{quoted or '/'}"
