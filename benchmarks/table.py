"""Model calls for a table, beside asking each question of each video. The model is scripted."""

import tempfile
from pathlib import Path

import videoloop
from benchmarks.reference import write_subtitles
from benchmarks.row import Row
from support.cells import answer_all, asked
from support.chat_model import ScriptedModel
from support.script import Reply, Script, Sent, analyze, transcribe
from support.videos import make_video

VIDEOS, SECONDS = 3, 60
QUESTIONS = [f"What is thing {number}?" for number in range(1, 6)]
TARGET = 1 / 3


def measure(workdir: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        videos = [make_video(folder / f"{number}.mp4", SECONDS + number, fps=2) for number in range(VIDEOS)]
        for video in videos:
            write_subtitles(video.with_suffix(".json"), SECONDS)

        script = _investigation(shares_looks=True)
        for video in videos:
            for question in QUESTIONS:
                videoloop.ask(video, question, model=ScriptedModel(script=script), home=folder / "alone")
        alone = len(script.history)

        def calls(home: str, *, shares_looks: bool) -> int:
            script = _investigation(shares_looks=shares_looks)
            table = videoloop.table(videos, QUESTIONS, model=ScriptedModel(script=script), home=folder / home)
            cited = [cell.evidence for row in table.rows for cell in row.cells]
            if not all(moments and moments[0].support == "supports" for moments in cited):
                raise AssertionError("Some cells were not answered and checked.")
            return len(script.history)

        shared, again = calls("shared", shares_looks=True), calls("shared", shares_looks=True)
        apart = calls("apart", shares_looks=False)

    what = f"Calls for a table of {VIDEOS} videos and {len(QUESTIONS)} questions"
    return [
        Row(
            what,
            f"{shared / alone:.0%}: {shared}, against {alone}",
            f"{TARGET:.0%}",
            shared <= TARGET * alone,
        ),
        Row("The same, if each question needs its own close look", f"{apart / alone:.0%}: {apart}", "", None),
        Row("The same table again", str(again), "0", again == 0),
    ]


def _investigation(*, shares_looks: bool) -> Script:
    """It reads the transcript, surveys the picture, looks closely where each answer is, and answers."""

    def policy(sent: Sent) -> Reply:
        places = list(range(1, len(asked(sent)) + 1))
        looks = [places] if shares_looks else [[place] for place in places]
        steps = [transcribe(), analyze(count=16), *(analyze(timestamps=times) for times in looks)]
        return [*steps, answer_all(sent)][sent.step - 1]

    return Script(policy)
