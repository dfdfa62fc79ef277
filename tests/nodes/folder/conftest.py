import functools

import pytest

from support.folder import QUESTION, TALKS, write_talk


@pytest.fixture
def talks(minute, tmp_path, stand_ins):
    for name, words in TALKS.items():
        write_talk(tmp_path / "talks" / name, minute, words)
    return tmp_path / "talks"


@pytest.fixture
def ask_talks(play, talks):
    """Nothing is indexed unless a test says so, which keeps the tests quick."""
    return functools.partial(play, question=QUESTION, video=talks, index_wait=0)


@pytest.fixture
def one_at_a_time(monkeypatch):
    """For a test that counts calls up to some point."""
    monkeypatch.setattr("videoloop.nodes.folder.budget.MOST_AT_ONCE", 1)
