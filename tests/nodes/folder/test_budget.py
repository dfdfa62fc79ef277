"""Dollars and seconds, which a scripted run does not spend."""

from videoloop import Settings
from videoloop.models.folder import Investigation
from videoloop.nodes.folder.budget import limit_reached, share_of_limits, videos_at_once
from videoloop.nodes.folder.state import FolderState
from videoloop.outcome import StoredResult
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
    share = share_of_limits(state, [second])
    assert (share.max_cost, share.max_seconds, share.max_steps, share.index_wait) == (0.25, 30, 25, 10)

    second.steps, second.usage = 3, spent(0.125, 20)
    assert share_of_limits(state, [second]) == share and limit_reached(state) is None
    second.usage = spent(0.5, 20)
    assert limit_reached(state) == "The cost limit is reached."


def test_videos_side_by_side_divide_the_money_and_share_the_time():
    running = [Investigation(number=n, question="?", run_id=str(n)) for n in (1, 2, 3, 4)]
    settings = Settings(max_cost=1.25, max_seconds=100)
    state = FolderState(run_id="r", settings=settings, own_usage=spent(0.25, 10), investigations=running)

    share = share_of_limits(state, running)
    assert (share.max_cost, share.max_seconds, share.max_steps) == (0.25, 90, 12)


def test_no_more_start_at_once_than_the_limit_can_pay_for():
    first, *rest = (Investigation(number=n, question="?", run_id=str(n)) for n in range(8))
    state = FolderState(run_id="r", settings=Settings(max_cost=1), investigations=[first, *rest])
    assert videos_at_once(state) == 1

    first.result, first.usage = StoredResult.model_construct(), spent(0.25, 30)
    assert videos_at_once(state) == 3
    state.settings = Settings()
    assert videos_at_once(state) == 7
    state.settings = Settings(max_steps=9)
    assert videos_at_once(state) == 2
