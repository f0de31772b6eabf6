"""A mark of a user's password. A token or a grant works only while it has the current one."""

from typing import Any

from django.contrib.auth.hashers import is_password_usable

from ...access import fingerprint


def password_mark(user: Any) -> str:
    return mark_of_hash(getattr(user, "password", ""))


def mark_of_hash(encoded: str) -> str:
    """A digest of the salted hash, from which nothing can be learned about the password.

    Single sign-on may give a user another unusable password at each sign-in. That is no change.
    """
    if not is_password_usable(encoded):
        encoded = ""
    return fingerprint(f"password {encoded}").hex()
