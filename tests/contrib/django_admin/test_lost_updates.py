"""A save never overwrites somebody else's."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib import admin
from django.db import connection, connections

from tests.contrib.office.models import Line, Memo, Tag
from tests.contrib.office.office import inline

MEANWHILE = {
    "text": lambda: Memo.objects.update(body="theirs"),
    "time": lambda: Memo.objects.update(due="2027-01-01T00:00:00.000001Z"),
    "decimal": lambda: Memo.objects.update(price="0.001"),
    "many": lambda: Memo.objects.get().tags.add(Tag.objects.create(name="a")),
    "inline": lambda: Line.objects.update(count=9),
    "inline is deleted": lambda: Line.objects.all().delete(),
}


@pytest.fixture(params=MEANWHILE)
def other_change(request, memo):
    Line.objects.create(memo=memo, text="a")
    return MEANWHILE[request.param]


def test_a_version_covers_the_time_since_the_record_was_read(office, other_change):
    office.register(Memo, inlines=[inline(Line)])
    version = office.do("get", Memo, id=2)["version"]
    assert office.do("get", Memo, id=2)["version"] == version
    other_change()
    change = {"id": 2, "values": {"title": "Mine"}}
    assert "Somebody else" in office.refusal("change", Memo, version=version, **change)
    office.do("change", Memo, version=office.do("get", Memo, id=2)["version"], **change)


def between_the_requests(get_response):
    def middleware(request):
        if request.method == "POST":
            between_the_requests.do()
        return get_response(request)

    return middleware


def test_a_change_between_the_page_and_the_save_is_kept(office, other_change, settings):
    between_the_requests.do = other_change
    settings.MIDDLEWARE = [*settings.MIDDLEWARE, f"{__name__}.between_the_requests"]
    office.register(Memo, inlines=[inline(Line)])
    assert "Somebody else" in office.refusal("change", Memo, id=2, values={"title": "Mine"})
    assert Memo.objects.get().title == "No coffee"


def test_an_admin_may_alter_the_row_as_it_loads_it(office, memo):
    class Shouting(admin.ModelAdmin):
        def get_object(self, *args):
            row = super().get_object(*args)
            row.title = row.title.upper()
            return row

    office.register(Memo, Shouting)
    office.do("change", Memo, id=2, values={"body": "a"})
    assert Memo.objects.get().body == "a"


@pytest.mark.django_db(transaction=True)
def test_of_writers_that_race_each_is_kept_or_told(office, memo):
    office.register(Memo, inlines=[inline(Line)])
    line = Line.objects.create(memo=memo, text="a")
    office.open()
    # SQLite in memory cannot wait for a lock, so there they take turns.
    workers = 1 if connection.vendor == "sqlite" else 4
    start = threading.Barrier(workers)

    def change(arguments):
        start.wait(10)
        try:
            result = office.call("change", Memo, id=2, **arguments)
        finally:
            connections.close_all()
        assert not result.is_error or "Somebody else" in result.text, result.text
        return not result.is_error

    with ThreadPoolExecutor(workers) as pool:
        for number in range(10, 22):
            text = str(number)
            changes = [{"values": {name: text}} for name in ("title", "body", "slug")]
            changes.append({"inlines": {"line_set": [{"id": line.id, "values": {"text": text}}]}})
            succeeded = list(pool.map(change, changes))
            now = Memo.objects.values_list("title", "body", "slug", "line__text").get()
            assert any(succeeded) and [each == text for each in now] == succeeded
