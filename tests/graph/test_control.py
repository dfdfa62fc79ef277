"""What a stop ends, and what it lets finish."""

import pytest

from videoloop.control import Control, Stopped
from videoloop.events import Working, unheard
from videoloop.usage import Spend


def test_a_part_stops_with_the_whole_and_can_stop_alone():
    whole = Control()
    first, second = whole.part(unheard), whole.part(unheard)
    first.stop()
    assert (first.is_stopped, second.is_stopped, whole.is_stopped) == (True, False, False)
    whole.stop()
    assert second.part(unheard).is_stopped


def test_a_stopped_node_sends_another_request_only_if_it_has_paid():
    whole = Control()
    paid = whole.part(unheard)
    paid.after_request(Spend(calls=1))
    whole.stop()

    paid.before_request()
    for check in (paid.part(unheard).before_request, paid.during_request, paid.before_node):
        with pytest.raises(Stopped):
            check()


def test_a_grace_lets_only_work_that_is_kept_go_on():
    heard = []
    control = Control(heard.append)
    control.stop(grace=600)
    control.progress("Indexing", 0.5)
    assert heard == [Working("Indexing", 0.5)]
    with pytest.raises(Stopped):
        control.before_request()

    control.stop()
    with pytest.raises(Stopped):
        control.progress("Indexing", 0.6)
