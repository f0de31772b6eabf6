"""The helpdesk example's own tests, as its reader would run them."""

from tests.support.manual import copy_of
from tests.support.postgres import new_database
from tests.support.processes import python


def test_the_helpdesks_own_test_case(postgres, tmp_path):
    env = {f"PG{k}": v for k, v in new_database(postgres).items()}
    env["PGDATABASE"] = env["PGNAME"]
    done = python("manage.py", "test", cwd=copy_of("django_rest_framework", tmp_path), env=env)
    assert "OK" in done.stderr and "WARNINGS" not in done.stderr
