import contextlib


def record_transactions(server):
    """A list that gains "commit" or "rollback" as each call ends."""
    endings = []

    @server.around
    @contextlib.contextmanager
    def transaction():
        try:
            yield
        except Exception:
            endings.append("rollback")
            raise
        endings.append("commit")

    return endings
