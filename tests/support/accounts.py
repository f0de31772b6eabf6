"""A class for a test to import only under `TYPE_CHECKING`."""

from dataclasses import dataclass


@dataclass
class Account:
    name: str


@dataclass
class WithPassword(Account):
    password: str
