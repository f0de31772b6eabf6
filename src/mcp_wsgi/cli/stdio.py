"""`mcp-wsgi stdio`."""

from argparse import Namespace

from ..stdio import Session, claim_standard_streams
from .targets import load_server, local_identity


def run(options: Namespace) -> int:
    streams = claim_standard_streams()  # First, since importing the target may print.
    Session(load_server(options), local_identity(options), *streams).run()
    return 0
