"""A call's files, as Django's forms and serializers expect them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile

from ....protocol import File, JSONObject, has_files


def uploads_loader(schema: JSONObject) -> Callable[[JSONObject], Any]:
    """It turns the files in an argument of this schema into Django's uploads."""
    if not has_files(schema):
        return lambda given: given
    from ....signatures.files import with_files

    return partial(with_files, schema, convert=_as_uploaded)


def _as_uploaded(file: File) -> SimpleUploadedFile:
    return SimpleUploadedFile(file.name, file.data, str(file.media_type))
