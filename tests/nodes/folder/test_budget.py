"""Dollars and seconds, which a scripted run does not spend."""

from videoloop import Settings
from videoloop.models.folder import Investigation
from videoloop.nodes.folder.budget import limit_reached, share_of_limits
from videoloop.nodes.folder.state import FolderState
from videoloop.usage import Spend, Usage


def spent(cost, seconds):
    return Usage(seconds=seconds).with_call("policy", Spend(cost=cost))


def test_what_is_left_is_shared_and_a_resumed_video_keeps_its_share():
    first, second, third = (Investigation(number=n, question="?", run_id=str(n)) for n in (1, 2, 3))
    first.error, first.usage = "Blocked.", spent(0.25, 30)
    settings = Settings(max_cost=1, max_seconds=100, index_wait=30)
    state = FolderState(
        run_id="r", settings=settings, own_usage=spent(0.25, 10), investigations=[first, second, third]
    )
    share = share_of_limits(state)
    assert (share.max_cost, share.max_seconds, share.max_steps, share.index_wait) == (0.25, 30, 25, 10)

    second.steps, second.usage = 3, spent(0.125, 20)
    assert share_of_limits(state) == share and limit_reached(state) is None
    second.usage = spent(0.5, 20)
    assert limit_reached(state) == "The cost limit is reached."
