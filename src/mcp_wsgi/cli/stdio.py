"""`mcp-wsgi stdio`."""

from argparse import Namespace

from ..stdio import Session, claim_standard_streams
from .targets import load_with_caller


def run(options: Namespace) -> int:
    streams = claim_standard_streams()  # First, since importing the target may print.
    Session(*load_with_caller(options), *streams).run()
    return 0
