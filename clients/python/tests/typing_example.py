"""mypy checks this file, to show that the types say what is there."""

from typing_extensions import assert_type

import zpage


def read(pager: zpage.Pager[str]) -> None:
    assert_type(pager.page("k").items[0].member, str)
    assert_type(pager.page("k").items[0].score, float | None)
    assert_type(pager.page("k", with_scores=True).items[0].score, float)
    assert_type(next(pager.items("k", with_scores=True)).score, float)
    assert_type(next(pager.follow("k", backlog=5, with_scores=True)).items[0].score, float)
    assert_type(next(pager.watch("k", poll=1, with_scores=True)).items[0].score, float)
    assert_type(next(pager.changes("k")).items[0].score, float | None)
