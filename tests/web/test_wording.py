"""Every front end says the same about a result."""

import shutil

from click.testing import CliRunner

from support.script import Script, answer, transcribe
from videoloop import resume
from videoloop.cli import main
from videoloop.integrations.wording import describe_in_chat, describe_result

CAVEATS = [
    "A limit ended the search, so this is the best answer so far.",
    "Where a moment is unconfirmed, the run saw no frame and read no words.",
    "Searches aside, the transcript was not read for 0:00-0:40.",
]


def test_each_front_end_gives_the_same_labels_and_caveats(folder, video, captions, start, provider):
    shutil.copy(captions, video.with_suffix(".srt"))
    provider.script = Script([transcribe(start=40)], forced=lambda sent: answer("Nine.", (50, 54), (20, 22)))
    site = start(max_steps=1)
    run_id = site.ask(video)
    site.settle()

    shown, result = site.get(f"runs/{run_id}"), resume(run_id)
    assert [moment["label"] for moment in shown["answer"]["moments"]] == ["Heard, not seen", "Unconfirmed"]
    assert set(CAVEATS) <= set(shown["notes"])
    for text in (
        CliRunner().invoke(main, ["show", run_id]).stdout,
        site.send("GET", f"runs/{run_id}/report").text,
        result._repr_html_(),
        describe_result(result),
        describe_in_chat(result, video.name, folder, is_follow_up=False),
    ):
        assert [caveat for caveat in CAVEATS if caveat not in text] == []
        assert "(heard" in text or ">Heard" in text
