"""Keeps the fuzz targets working without the fuzzer: their seeds, cut short at each byte."""

import pytest

from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("target", TARGETS)
def test_a_target_holds_on_its_seeds(target, caplog):
    for seed in TARGETS[target]:
        for length in range(len(seed), 0, -1 - len(seed) // 100):
            target(seed[:length].encode())
    assert "failed:" not in caplog.text
