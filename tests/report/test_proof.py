"""A report says exactly what each moment rests on, and what to do next."""

import io
import json
import shlex

import av
import pytest

from support.script import Reply, Script, analyze, answer, call, transcribe, verdicts
from support.videos import read_time
from videoloop import wording
from videoloop.report.notebook import evidence_html
from videoloop.runs.store import Home


def card(page, number):
    return page.part(rf'<li class="moment card" id="moment-{number}".*?</li>')


def times_in(clip):
    times = []
    for frame in clip.decode(video=0):
        frame.to_image().save(image := io.BytesIO(), "BMP")
        times.append(read_time(image.getvalue()))
    return times


@pytest.mark.parametrize("stored_basis", [True, False])
def test_a_moment_that_was_only_heard_says_so(stored_basis, play, report, captions):
    steps = [transcribe(), analyze(timestamps=[30]), answer("Yes", (4, 20), (29, 31), (40, 41))]
    result = play(Script(steps), subtitles=captions)
    if not stored_basis:  # As release 0.1.0 left it.
        status = json.loads((result.run_dir / "status.json").read_text())
        del status["format"]
        for cited in status["result"]["evidence"]:
            del cited["basis"], cited["video"]
        (result.run_dir / "status.json").write_text(json.dumps(status))
    page = report(result.run_id, clips=False)

    assert card(page, 1) == (
        "1 0:04–0:20 Heard, not seen proof 0:02 Welcome to the harbour. Heard in step 1. "
        "What was heard covers only 1 s of these 16 s. Frame at 0:06, taken for this page."
    )
    assert card(page, 2) == "2 0:29–0:31 Seen proof Seen in step 2. Frame at 0:30."
    assert "Unconfirmed" in card(page, 3)
    assert evidence_html(result).count("(heard, not seen)") == 1


def test_only_the_steps_that_saw_or_heard_a_moment_are_named(play, report, captions):
    steps = [
        analyze(timestamps=[49.2]),  # Just before it, and given the words that are said near by.
        transcribe(end=10),
        analyze(timestamps=[52, 20, 8]),
        transcribe(start=45),
        analyze(timestamps=[56]),
        answer("Yes", (50, 54), (56.6, 58)),
    ]
    page = report(play(Script(steps), subtitles=captions).run_id, clips=False)

    assert "Seen in step 3. Heard in step 4." in card(page, 1)
    assert "Seen in step 5." in card(page, 2)


@pytest.mark.parametrize(
    ("look", "cited", "held"),
    [
        ([38], (5, 40), 38),
        ([40], (5, 40), 40),
        ([40.6], (5, 40), 40.6),
        ([14], (10, 14), 14),
        ([1], (20, 58), 51),
    ],
)
def test_a_clip_holds_what_was_seen_or_else_heard(look, cited, held, play, report, captions, talk):
    steps = [transcribe(), analyze(timestamps=look), answer("Yes", cited)]
    (clip,) = report(play(Script(steps), video=talk, subtitles=captions).run_id).clips()
    assert held in times_in(clip)


def test_a_pause_shows_the_proposed_evidence_and_commands_that_reply(provider, command, report, minute):
    provider.script = Script([analyze(timestamps=[12]), answer("**Blue**", (11, 13))])
    asked = command("ask", minute, "Which?", "--run-id", "held", "--pause-before-answer", *provider.flags())
    page = report("held")

    assert asked.exit_code == 3 and "Proposed answer Blue" in page.text and "Proposed evidence" in page.text
    assert card(page, 1).endswith("Seen in step 1. Frame at 0:12.") and len(page.clips()) == 1
    assert page.commands() == [
        f"videoloop resume held --step 2 {reply}"
        for reply in ("--approve", "--refuse", "--hint 'What to do instead'")
    ]
    assert command(*shlex.split(page.commands()[0])[1:]).exit_code == 0
    assert Home.at().run("held").status().result.answer == "**Blue**"


def test_an_output_is_shown_as_fields_and_tables_and_as_json(play, report):
    output = {
        "title": "<i>Harbour</i>",
        "chapters": [{"start": 0, "name": "Pier"}, {"start": 30.5, "name": "Ferry"}],
        "mixed": [{"tags": ["a", "b"]}, None, False, []],
    }
    given = call("answer", answer="Two chapters.", output=output)
    result = play(Script([given]), schema={"type": "object"})
    page = report(result.run_id)

    shown, _, raw = page.part('<section id="output".*?</section>').partition(" As JSON ")
    assert shown.endswith(
        "title <i>Harbour</i> chapters start name 0 Pier 30.5 Ferry mixed tags a b null false []"
    )
    assert json.loads(raw) == output and '<td data-label="name"' in page.html
    assert "&lt;i&gt;Harbour" in evidence_html(result)


def test_the_timeline_of_a_range_covers_only_that_range(play, report):
    page = report(
        play(Script([analyze(timestamps=[25]), answer("Yes", (24, 26))]), start=20, end=40).run_id,
        clips=False,
    )

    assert "Asked about 0:20–0:40 only" in page.text
    assert page.part('<div class="axis">.*?</div>') == "0:20 0:25 0:30 0:35 0:40"
    assert 'class="seen" d="M250 0V1"' in page.html and "left:25.00%" in page.html


def test_a_moment_shows_the_frame_of_a_close_look_rather_than_of_a_scan(play, report):
    steps = [analyze(timestamps=[24]), analyze(timestamps=list(range(12, 32, 2))), answer("Yes", (19, 25))]
    assert card(report(play(Script(steps)).run_id, clips=False), 1).endswith("Frame at 0:24.")


def test_a_speaker_is_named_once_for_each_turn(play, report, tmp_path):
    lines = ["<v Ana>We sail.", "<v Ana>At nine.", "<v Bo>Too early."]
    cues = [f"00:1{n}.000 --> 00:1{n + 1}.000\n{line}" for n, line in enumerate(lines)]
    (tmp_path / "talk.vtt").write_text("\n\n".join(["WEBVTT", *cues]))
    page = report(play(Script([answer("Bo", (10, 13))]), subtitles=tmp_path / "talk.vtt").run_id, clips=False)

    assert "0:10 Ana We sail. 0:11 At nine. 0:12 Bo Too early." in card(page, 1)


@pytest.mark.parametrize("client", ["gemini"])
def test_a_step_shows_the_clip_that_was_played(serve, report, talk, captions):
    steps = [transcribe(), analyze(clip=True, start=49, end=53), answer("Yes", (50, 52))]
    result = serve(
        Script(steps, analyst=lambda sent: Reply("Telling frames: 51 s")), video=talk, subtitles=captions
    )
    page = report(result.run_id)

    assert page.media("video")[-1] == (result.run_dir / "steps/002/clip.mp4").read_bytes()
    assert card(page, 1).endswith("Seen in step 2. Heard in steps 1, 2. Frame at 0:51.")
    assert "has it as steps/002/clip.mp4" in report(result.run_id, clips=False).text


def test_the_briefing_a_scan_the_check_and_the_receipt_are_shown(play, report):
    hits = [{"start": 10, "end": 14, "note": "A gull", "sure": False}]
    steps = [call("scan", query="a bird"), answer("**One** gull.", (10, 14))]
    script = Script(steps, analyst=lambda sent: call("sightings", hits=hits), checker=verdicts("supports"))
    result = play(script, briefing=True, check=True)
    page = report(result.run_id)

    assert "Checked" in card(page, 1) and "The check It supports." in card(page, 1)
    assert wording.receipt(result) in page.text and "Steps 2" in page.part('<dl class="figures".*?</dl>')
    assert "briefing" in page.step(0) and "Contact sheet" in page.step(0)
    assert "0:10–0:14 A gull Not sure" in page.part('aria-label="Occurrences".*?</ul>')
    assert "Contact sheet" not in page.step(1)
    assert "<strong>One</strong>" in page.step(2) and "**" not in page.step(2)


def test_a_contradicted_answer_is_never_green_and_its_reel_has_leads(play, report, command, captions):
    steps = [analyze(timestamps=[5]), answer("A bus.", (4, 6)), answer("A bus.", (4, 6))]
    result = play(Script(steps, checker=verdicts("contradicts")), check=True, subtitles=captions)
    page = report(result.run_id)

    assert "Answered" not in page.part("<header.*?</header>") and "pill good" not in page.html
    assert all(caveat in page.text for caveat in wording.caveats(result)) and "was not read" in page.text
    assert "Contradicted" in card(page, 1)
    assert command("reel", result.run_id, "-o", "leads.mp4").exit_code == 0
    with av.open("leads.mp4") as reel:
        said = b" ".join(map(bytes, reel.demux(subtitles=0)))
    assert b"These are leads" in said and b"(contradicted: It contradicts.)" in said
