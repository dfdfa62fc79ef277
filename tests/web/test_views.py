"""What the page is sent about a run."""

import shutil

from support.script import Script, analyze, answer, append, call, edit, transcribe


def test_steps_give_their_times_as_the_player_does(video, captions, stand_ins, play, site):
    shutil.copy(captions, video.with_suffix(".srt"))
    steps = [
        call("search", thought="Find.", query="ferry", start=40, end=58),
        transcribe(query="ferry"),
        transcribe(start=30, end=35),
        analyze(timestamps=[9000]),
        answer("At **nine**"),
    ]
    script = Script(steps, orchestrator=lambda sent: edit(append(f"Note {sent.step}.", start=51, end=53)))
    shown = site.get(f"runs/{play(script, video=video).run_id}")["steps"]

    assert shown[0]["headline"].startswith("for “ferry” from 0:40 to 0:58: ")
    assert [step["headline"] for step in shown[1:4]] == ["2 lines around “ferry”", "0 lines, 0:30–0:35", None]
    assert "".join(shown[0]["changes"][0]["parts"]) == "0:51–0:53: Note 1."
    assert shown[3]["summary"].startswith("failed: ") and shown[4]["summary"] == "At nine"
