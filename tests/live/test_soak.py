from tests.soak.run import WRITERS, soak


def test_a_short_soak():
    figures, problems = soak(seconds=18, seed=1, pause=5)
    assert problems == []
    assert figures["database restarts"] and figures["changes heard"]
    assert all(figures[f"{kind}: success"] for kind in [*WRITERS, "page"])
