"""A test of another Django site runs in a second process, and is reported as it ended there."""

from xml.etree import ElementTree

import pytest

from tests.support.sites import report


@pytest.mark.parametrize(
    ("endings", "expected"),
    [
        ([], pytest.fail.Exception),
        (["", "<failure>wrong</failure>"], pytest.fail.Exception),
        (["<skipped message='no Redis'/>", "<error>broken</error>"], pytest.fail.Exception),
        (["", "<skipped message='no Redis'/>"], pytest.skip.Exception),
    ],
)
def test_only_a_test_that_ran_and_passed_is_passed(endings, expected):
    cases = [ElementTree.fromstring(f"<testcase name='t'>{each}</testcase>") for each in endings]
    with pytest.raises(expected):
        report(cases, "")
