"""What the pages for a site's users share: headers, style, and a template to replace."""

from pathlib import Path
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.template import Context, Engine, TemplateDoesNotExist, loader
from django.template.context_processors import csrf

from ....pages import approval_page
from ....pages.visible_text import visible
from ....protocol import clip


def page_response(
    request: HttpRequest,
    name: str,
    context: dict[str, Any],
    status: int = 200,
    folder: Path = approval_page.TEMPLATE_FOLDER,
) -> HttpResponse:
    """With the site's template of this name, if it has one, and otherwise with ours."""
    try:
        template = loader.get_template(name)
    except TemplateDoesNotExist:
        ours = Engine(dirs=[str(folder)]).get_template(name)
        html: str = ours.render(Context({**csrf(request), **context}))
    else:
        html = template.render(context, request)
    return _PageResponse(html, status=status, headers=approval_page.HEADERS)


def client_name(given: str) -> str:
    """An OAuth client chose its own name, which may be long, empty or made to mislead."""
    return visible(clip(given)) or "An application with no name"


def stylesheet(request: HttpRequest, **_: Any) -> HttpResponse:
    return HttpResponse(approval_page.STYLESHEET.read_bytes(), "text/css; charset=utf-8")


# What `login_not_required` sets. Importing that would load models before the settings are read.
stylesheet.login_required = False  # type: ignore[attr-defined]


class _PageResponse(HttpResponse):
    """Adds the page's security policy last. Middleware adds the site's only if it finds none."""

    def items(self) -> Any:
        self._add_policy()
        return super().items()

    def close(self) -> None:
        self._add_policy()  # Django's test client never asks for the items.
        super().close()

    def _add_policy(self) -> None:
        self[approval_page.POLICY_HEADER] = approval_page.with_our_policy(self.headers)
