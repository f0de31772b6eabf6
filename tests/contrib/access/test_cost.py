"""How many queries a call makes beside the tool's own."""

import datetime

import pytest
from django.utils import timezone

from mcp_wsgi.contrib.django_access import call_log
from mcp_wsgi.contrib.django_access.models import Call, PersonalToken
from mcp_wsgi.testing import Client
from tests.support.signing_in import issue


@pytest.mark.parametrize("kind", ["personal", "oauth"])
def test_one_query_finds_the_token_and_one_writes_the_log(
    transactional_db, endpoint, assistant, kind, django_assert_max_num_queries
):
    client = Client(endpoint, token=issue() if kind == "personal" else assistant.token)
    client.call_tool("look")
    with django_assert_max_num_queries(2):
        assert client.call_tool("look").text == "seen"
    assert Call.objects.filter(name="look", caller="ann", time__lte=timezone.now()).count() == 2


def test_a_revocation_counts_at_once(endpoint, ann):
    client = Client(endpoint, token=issue())
    client.call_tool("look")
    PersonalToken.objects.all().delete()
    with pytest.raises(Exception, match="401"):
        client.call_tool("look")


def test_one_call_prunes_only_so_many_lines(endpoint, ann, monkeypatch, skip_time):
    monkeypatch.setattr(call_log, "_MOST_PRUNED_AT_ONCE", 10)
    long_ago = timezone.now() - datetime.timedelta(days=91)
    Call.objects.bulk_create(Call(server="notes", milliseconds=0, time=long_ago) for _ in range(25))
    client, left = Client(endpoint, token=issue()), []
    for seconds in 0, 0, 6, 6:
        skip_time(seconds)
        client.call_tool("look")
        left.append(Call.objects.filter(time=long_ago).count())
    assert left == [15, 15, 5, 0]
