import itertools
import re
import threading

import pytest
from PIL import ImageDraw

from support.chat_model import ScriptedModel
from support.provider import http_error
from support.script import Reply, Script, answer, call, in_turn
from support.videos import make_video, scenery
from videoloop import RunFailed, resume, stream
from videoloop.events import Scanned, Working
from videoloop.media.frames.stills import stills_at
from videoloop.media.video.probe import open_video
from videoloop.memory.steps import ScanResults
from videoloop.models.chat.waiting import Waiter
from videoloop.tools import sweep


@pytest.fixture(autouse=True)
def short_slices(monkeypatch):
    """Nine frames a call, so the minute has four slices: 0-16, 18-34, 36-52 and 54-58 s."""
    monkeypatch.setattr(sweep, "SHEETS_A_CALL", 1)


def scan(**arguments):
    return call("scan", thought="Sweep.", query="a butterfly", **arguments)


def tiles(sent):
    return [float(time) for sheet in re.findall(r"Sheet of (.*) s:", sent.text) for time in sheet.split(",")]


def sees(*spans, unsure=()):
    """An analyst that gives a hit for each tile within the spans."""

    def reply(sent):
        shown = [time for time in tiles(sent) if any(start <= time <= end for start, end in spans)]
        hits = [{"start": time, "end": time, "note": "pink", "sure": time not in unsure} for time in shown]
        return call("sightings", hits=hits)

    return reply


def scanning(analyst, **arguments):
    return Script([scan(**arguments), answer()], analyst=analyst)


def failing_at(times, failure):
    def reply(sent):
        if not set(times) & set(tiles(sent)):
            return sees((10, 40))(sent)
        if isinstance(failure, Exception):
            raise failure
        return failure

    return reply


def firsts(script):
    return sorted(tiles(sent)[0] for sent in script.sent_to("analyst"))


def stored(result):
    (path,) = result.run_dir.glob("steps/001*/observation.json")
    return ScanResults.model_validate_json(path.read_text())


def test_hits_are_merged_across_slices_with_their_edges_and_doubts(play):
    script = scanning(sees((0, 2), (14, 20), (24, 24), (58, 58), unsure=(16, 24)))
    result = play(script)

    assert script.observation(1).splitlines() == [
        "Scanned 0-60 s every 2 s (30 frames, 0 of them unchanged): 4 occurrences.",
        "1. 0-2 s (may start earlier; gone at 4 s): pink",
        "2. 14-20 s (not at 12 s; gone at 22 s; unsure at 16 s): pink",
        "3. 24 s (not at 22 s; gone at 26 s; unsure): pink",
        "4. 58 s (not at 56 s; may go on): pink",
    ]
    assert [one.sure for one in stored(result).occurrences] == [True, True, False, True]
    assert (result.coverage.frames, result.coverage.longest_gap) == (30, 2)
    assert len(script.sent_to("orchestrator")[0].images) == 3


def test_each_real_client_carries_sheets_and_sightings(serve):
    script = scanning(sees((30, 38)))
    result = serve(script)

    assert [(one.start, one.end) for one in stored(result).occurrences] == [(30, 38)]
    assert all(len(sent.images) == 1 for sent in script.sent_to("analyst"))


def test_slices_are_asked_at_once_and_each_is_counted(play):
    together = threading.Barrier(4, timeout=20)
    script = scanning(lambda sent: together.wait() * 0 or call("sightings"))
    result = play(script, keep_prompts=True)

    assert result.usage.roles["analyst"].calls == 4
    assert len(list(result.run_dir.glob("calls/001/*-analyst.json"))) == 4


def test_it_keeps_to_the_range_and_to_the_image_limit(play, monkeypatch):
    monkeypatch.setattr(sweep, "SHEETS_A_CALL", 8)
    script = scanning(sees(), every=0.5)
    play(script, start=10, end=30, max_images=2)

    shown = sorted(time for sent in script.sent_to("analyst") for time in tiles(sent))
    assert shown == [10 + half / 2 for half in range(40)]
    assert max(len(sent.images) for sent in script.sent_to("analyst")) == 2


def test_repeats_are_skipped_but_covered_and_a_speck_is_not_a_repeat(play, tmp_path):
    def paint(image, time):
        scenery(image, 1)
        if 8 <= time < 13:
            ImageDraw.Draw(image).rectangle((301, 101, 304, 104), "white")

    video = make_video(tmp_path / "still.mp4", 20, fps=1, size=(640, 360), paint=paint, timed=False, gop=5)
    script = scanning(sees((8, 8)))
    result = play(script, video=video)

    assert tiles(script.sent_to("analyst")[0]) == [0, 8, 14]
    assert "1. 8-12 s (not at 6 s; gone at 14 s)" in script.observation(1)
    assert result.coverage.longest_gap == 2


def test_a_slow_faint_change_adds_up(tmp_path):
    def paint(image, time):
        ImageDraw.Draw(image).rectangle((40, 20, 120, 90), (90 + int(time),) * 3)

    path = make_video(tmp_path / "dawn.mp4", 30, fps=1, paint=paint, timed=False)
    stills = list(stills_at(open_video(path, tmp_path / "cache"), range(30), lambda count: None))

    assert 2 < len(stills) < 10
    assert [time for still in stills for time in still.times] == list(range(30))


@pytest.mark.parametrize("failure", [Reply("Nothing here."), call("sightings", found=[20]), KeyError("no")])
def test_a_failed_slice_loses_only_itself(play, failure):
    script = scanning(failing_at([20], failure))
    result = play(script)

    assert "Not scanned: 18-34 s. " in script.observation(1)
    assert "1. 10-16 s (not at 8 s; may go on)" in script.observation(1)
    assert "2. 36-40 s (may start earlier; gone at 42 s)" in script.observation(1)
    assert any(one.startswith("The scan for 'a butterfly' left out 18-34 s.") for one in result.warnings)
    assert (stored(result).unswept, result.coverage.longest_gap) == ([(18, 34)], 20)


def test_a_blocked_slice_loses_only_itself(serve):
    result = serve(scanning(failing_at([20], Reply(ending="blocked"))))

    assert stored(result).unswept == [(18, 34)]


@pytest.mark.parametrize(("end", "failing", "again"), [(60, [20, 40, 56], [18, 36, 54]), (10, [0], [0])])
def test_a_provider_that_is_down_fails_the_run_and_a_resume_pays_for_the_rest(play, end, failing, again):
    # Under a limit, the first slice has ended before the others begin.
    with pytest.raises(RunFailed) as failure:
        play(scanning(failing_at(failing, KeyError("down")), end=end), max_tokens=10**6)
    script = scanning(sees((10, 40)), end=end)
    result = resume(failure.value.run_id, model=ScriptedModel(script=script))

    assert firsts(script) == again
    assert stored(result).unswept == []
    assert result.usage.roles["analyst"].calls == len(stored(result).occurrences) * 3 + 1


def test_a_stopped_scan_sends_no_more_and_resumes_without_paying_twice(minute, monkeypatch):
    monkeypatch.setattr("videoloop.models.chat.analyst.CALLS_AT_ONCE", 1)
    script = scanning(sees((10, 40)))
    model = ScriptedModel(script=script)
    events = stream(minute, "When?", model=model, run_id="stopped")
    next(event for event in events if isinstance(event, Scanned))
    events.close()
    result = resume("stopped", model=model)

    assert firsts(script) == [0, 18, 36, 54]
    assert result.usage.roles["analyst"].calls == 4
    assert [(one.start, one.end) for one in stored(result).occurrences] == [(10, 40)]


def test_a_spending_limit_ends_it_between_slices(play):
    script = scanning(sees())
    result = play(script, max_tokens=300)  # Each call takes 110, and the policy has made one.

    assert firsts(script) == [0, 18]
    assert "The scan for 'a butterfly' left out 36-58 s. The token limit was reached." in result.warnings
    assert result.coverage.longest_gap == 26


@pytest.mark.parametrize("client", ["openai"])
def test_one_rate_limit_holds_back_the_slices_that_follow(serve, monkeypatch):
    refused, held, order = threading.Event(), threading.Event(), []
    send = sweep.Sweep._send

    def send_after_the_refusal(self, stills):
        assert stills[0].times[0] == 0 or refused.wait(20)
        send(self, stills)

    def sleep(self, seconds):
        if seconds >= 100:
            refused.set()
            assert held.wait(20)
        held.set()

    def analyst(sent):
        order.append(tiles(sent)[0])
        return replies(sent)

    replies = in_turn(http_error(429, retry_after=100), call("sightings"))
    monkeypatch.setattr(sweep.Sweep, "_send", send_after_the_refusal)
    monkeypatch.setattr(Waiter, "sleep", sleep)
    result = serve(scanning(analyst))

    assert order[:2] == [0, 0]
    assert stored(result).unswept == []


def test_it_reports_progress_and_each_slice(play):
    events = []
    play(scanning(sees((16, 18))), on_event=events.append)

    fractions = [one.fraction for one in events if isinstance(one, Working) and one.activity == "Scanning"]
    assert all(earlier <= later for earlier, later in itertools.pairwise(fractions))
    assert fractions[-1] == 1
    slices = sorted((one.start, one.end, one.hits) for one in events if isinstance(one, Scanned))
    assert slices == [(0, 16, [(16, 16)]), (18, 34, [(18, 18)]), (36, 52, []), (54, 58, [])]


def test_times_between_tiles_go_to_the_nearest_and_those_never_shown_are_named(play):
    hits = [{"start": 6.3, "end": 6.3}, {"start": "0:12", "end": 10}, {"start": 500, "end": 510}]
    script = scanning(lambda sent: call("sightings", hits=hits), end=18)
    result = play(script)

    assert [(one.start, one.end) for one in stored(result).occurrences] == [(6, 6), (10, 12)]
    assert "1 hit at times that it was not shown" in script.observation(1)


def test_too_many_frames_are_refused_before_any_is_paid_for(play, monkeypatch):
    monkeypatch.setattr("videoloop.tools.scan.MAX_FRAMES", 20)
    script = scanning(sees())
    play(script)

    assert script.observation(1).startswith("That is 30 frames, and a scan takes 20. Scan 40 s at a time")
    assert not script.sent_to("analyst")


def test_the_papers_preset_lacks_it(play):
    script = Script()
    play(script, preset="paper", max_steps=1)

    assert "scan" not in script.sent_to("policy")[0].tools
