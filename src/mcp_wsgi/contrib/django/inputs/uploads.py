"""A call's files, as Django's forms and serializers expect them."""

from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile

from ....protocol import File, JSONObject, has_files


def with_uploads(schema: JSONObject, given: JSONObject) -> Any:
    if not has_files(schema):
        return given
    from ....signatures.files import with_files

    return with_files(schema, given, _as_uploaded)


def _as_uploaded(file: File) -> SimpleUploadedFile:
    return SimpleUploadedFile(file.name, file.data, str(file.media_type))
