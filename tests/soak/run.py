"""Runs the users, restarts things meanwhile, and then checks the ledger against the database."""

import contextlib
import io
import json
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random
from typing import NamedTuple

import psycopg

from tests.support.places import ROOT
from tests.support.postgres import new_database, postgres_files
from tests.support.processes import free_port, python, running

from .users import FAILURE, REPEATED, SUCCESS, UNSURE, NoAnswerError, User

WRITERS = "call", "confirmation", "older_confirmation", "task", "repeat"
KINDS = [*WRITERS, *WRITERS, "task", "task", "page", "page", "listen", "listen", "listen"]
# After a restart, Django's pool hands out each of its dead connections once.
POOL_RECOVERS_IN = 5
SPARED = 30
ISSUE_TOKEN = (
    "from shop.models import Token, User; print(Token.issue(User.objects.create_superuser('ann')))"
)


class Entry(NamedTuple):
    kind: str
    job: str
    told: str
    began: float
    ended: float


def soak(seconds, seed, pause=20):
    """Returns the figures, and what went wrong. A restart comes about every `pause` seconds."""
    ledger, outages, reloads, stop = [], [], 0, threading.Event()

    def keep_going(number):
        user, kind = users[number], KINDS[number]
        while not stop.wait(user.random.uniform(0.02, 0.2)):
            job, began = f"{number}-{user.random.getrandbits(64):x}", time.monotonic()
            try:
                told = getattr(user, kind)(job)
            except NoAnswerError:
                told = "nothing"
            ledger.append(Entry(kind, job, told, began, time.monotonic()))

    with contextlib.ExitStack() as stack:
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))  # The servers' logs.
        start_postgres = stack.enter_context(postgres_files())
        postgres = stack.enter_context(contextlib.ExitStack())
        database = new_database(postgres.enter_context(start_postgres()))
        url, token, gunicorn = stack.enter_context(_site(database))
        users = [User(url, token, Random(f"{seed} {number}")) for number in range(len(KINDS))]
        random, deadline = Random(seed), time.monotonic() + seconds
        with ThreadPoolExecutor(len(KINDS)) as pool, contextlib.ExitStack() as ending:
            ending.callback(stop.set)
            done = pool.map(keep_going, range(len(KINDS)))
            while (left := deadline - time.monotonic()) > 0:
                time.sleep(min(left, random.uniform(0.5, 1.5) * pause))
                if time.monotonic() > deadline:
                    break
                if reloads == len(outages):
                    gunicorn.send_signal(signal.SIGHUP)
                    reloads += 1
                else:
                    began = time.monotonic()
                    postgres.close()
                    time.sleep(random.uniform(0, 1))
                    postgres.enter_context(start_postgres())
                    outages.append((began, time.monotonic() + POOL_RECOVERS_IN))
        list(done)
        rows = _rows(database)
    figures = {"worker restarts": reloads, "database restarts": len(outages)}
    figures["changes heard"] = sum(user.heard for user in users)
    figures |= sorted(Counter(f"{each.kind}: {each.told}" for each in ledger).items())
    figures["unsure, and saved"] = sum(e.told == UNSURE and rows[e.job] > 0 for e in ledger)
    return figures, [
        f"{problem}: {e}" for e in ledger if (problem := _problem(e, rows[e.job], outages))
    ]


def _problem(entry, rows, outages):
    is_in_outage = any(entry.began < end and entry.ended > start for start, end in outages)
    if entry.told == REPEATED:  # A store that has failed is left alone for a while.
        is_spared = any(
            start < entry.ended and entry.began < end + SPARED for start, end in outages
        )
        return None if is_spared else "A repeat ran, although the store was up"
    if rows > 1:
        return "It ran twice"
    if entry.told == SUCCESS:
        return "A success is not in the database" if entry.kind in WRITERS and not rows else None
    if entry.told == FAILURE and rows:
        return "Committed work was reported as failed"
    if entry.told not in (FAILURE, UNSURE):
        return "The result was never delivered"
    return None if is_in_outage else "It did not succeed, although the database was up"


@contextlib.contextmanager
def _site(database):
    env = {"DJANGO_SETTINGS_MODULE": "tests.soak.settings", "DATABASE": json.dumps(database)}
    env["PYTHONPATH"] = ROOT / "examples" / "django_tools"
    python("-m", "django", "migrate", env=env)
    token = python("-m", "django", "shell", "-v0", "-c", ISSUE_TOKEN, env=env).stdout.split()[-1]
    port = free_port()
    flags = f"--bind 127.0.0.1:{port} --workers 2 --threads 8 --no-control-socket".split()
    with running(
        sys.executable, "-m", "gunicorn", *flags, "project.wsgi", port=port, env=env
    ) as process:
        yield f"http://127.0.0.1:{port}/mcp", token, process


def _rows(database):
    place = {"host": "127.0.0.1", "port": database["PORT"], "dbname": database["NAME"]}
    with psycopg.connect(**place, user="postgres") as connection:
        return Counter(
            name.split()[0] for [name] in connection.execute("SELECT name FROM shop_product")
        )
