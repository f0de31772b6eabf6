"""What Django keeps on the thread for the request in hand: URLconf, prefix, language and zone."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from django import urls
from django.conf import settings
from django.utils import timezone, translation


def in_the_usual_language() -> AbstractContextManager[Any]:
    """The one that `LocaleMiddleware` would choose, so that `i18n_patterns` agree with it."""
    try:
        language = translation.get_supported_language_variant(settings.LANGUAGE_CODE)
    except LookupError:
        language = settings.LANGUAGE_CODE
    return translation.override(language)


@contextmanager
def restoring_the_thread(script_name: str) -> Iterator[None]:
    """Encloses a request inside another, which must find the thread as it left it.

    Each is set only if it differs, because setting one costs more than reading it.
    """
    urlconf = urls.get_urlconf()
    prefix = urls.get_script_prefix()
    language = translation.get_language()
    zone = timezone.get_current_timezone()
    inner_prefix = script_name.rstrip("/") + "/"
    if inner_prefix != prefix:
        urls.set_script_prefix(inner_prefix)
    try:
        yield
    finally:
        urls.set_urlconf(urlconf)
        if urls.get_script_prefix() != prefix:
            urls.set_script_prefix(prefix)
        if translation.get_language() != language:
            _activate(language)
        if timezone.get_current_timezone() != zone:
            timezone.activate(zone)


def _activate(language: str | None) -> None:
    if language is None:
        translation.deactivate_all()
    else:
        translation.activate(language)
