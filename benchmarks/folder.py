"""Whether a question about a folder opens the right video, and what the other videos cost.

WORKDIR needs `meetings/`, which docs/internals/benchmarks.md describes.
"""

import json
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.reference import write_subtitles
from benchmarks.row import Row
from benchmarks.search import blank_video
from support.chat_model import ScriptedModel
from support.folder import FolderScript, combine, investigate, write_talk
from support.script import Reply, Script, Sent, answer, transcribe
from support.videos import make_video
from videoloop import Settings, ask, build_index
from videoloop.embedded.folder import MOST_OPENED, keyless_action, likeliest
from videoloop.media.subtitles.find import read_subtitles
from videoloop.models.folder import Investigate, Listed
from videoloop.nodes.folder.leads import FolderIndex
from videoloop.nodes.folder.state import FolderState
from videoloop.runs.access import FileAccess
from videoloop.runs.library import Library
from videoloop.runs.store import Home
from videoloop.utils.fulltext import TextIndex
from videoloop.utils.progress import silent

OTHERS, OTHER_SECONDS = 90, 1800


def measure(workdir: Path) -> Iterator[Row]:
    cases = list(map(json.loads, (workdir / "meetings/queries.jsonl").read_text().splitlines()))
    cues = {path: read_subtitles(path).cues for path in sorted((workdir / "meetings").glob("*.vtt"))}
    folder = workdir / "meeting-videos"
    videos = [blank_video(path, said[-1].end, folder) for path, said in cues.items()]
    right = [[path.name for path in cues].index(case["subtitles"]) + 1 for case in cases]
    whole = TextIndex(" ".join(cue.text for cue in said) for said in cues.values())
    baseline = [[place + 1 for place in whole.search(case["query"])] for case in cases]
    with tempfile.TemporaryDirectory(dir=workdir) as scratch:
        states = list(_searched(videos, cases, Path(scratch)))
        yield from _choices("before indexing", states, right, baseline)
        build_index(folder, sources=["speech"], home=workdir / "home")
        yield from _choices("indexed", list(_searched(videos, cases, workdir / "home")), right, baseline)
        yield from _growth(folder, cases[0]["query"], Path(scratch))


def _searched(videos: list[Path], cases: list[dict], home: Path) -> Iterator[FolderState]:
    """The state in which each question comes to its first choice."""
    listing = [Listed(name=video.name) for video in videos]
    opener = Library(Home(home), FileAccess(), Settings())
    folder_index = FolderIndex(videos[0].parent, listing, opener, None, silent)
    for case in cases:
        leads = folder_index.search(case["query"])
        yield FolderState(run_id="", settings=Settings(), listing=listing, ranking=leads)


def _choices(
    when: str, states: list[FolderState], right: list[int], baseline: list[list[int]]
) -> Iterator[Row]:
    """The baseline is allowed as many videos as were opened, question by question."""
    ranked = list(map(likeliest, states))
    first_round = [keyless_action(state, "?", must_answer=False) for state in states]
    opened = [len(action.videos) for action in first_round if isinstance(action, Investigate)]
    for what, counts in {
        "ranked first": [1] * len(right),
        f"opened at once with no key, {sum(opened) / len(opened):.1f} videos a question": opened,
        f"in the first {MOST_OPENED}": [MOST_OPENED] * len(right),
    }.items():
        ours, theirs = (
            sum(wanted in order[:count] for wanted, order, count in zip(right, orders, counts, strict=True))
            for orders in (ranked, baseline)
        )
        measured = f"{ours} of {len(right)}; BM25 over whole transcripts {theirs}"
        yield Row(f"Ten meetings, {when}: the right one {what}", measured, "no worse", ours >= theirs)


def _growth(meetings: Path, question: str, scratch: Path) -> Iterator[Row]:
    folder = shutil.copytree(meetings, scratch / "library")
    few = _ask(folder, question, scratch)
    blank = make_video(scratch / "blank.mp4", OTHER_SECONDS, times=[0, OTHER_SECONDS / 2], b_frames=0)
    for number in range(OTHERS):
        write_talk(path := folder / f"other-{number}.mp4", blank, "")
        path.with_suffix(".srt").unlink()
        write_subtitles(path.with_suffix(".json"), OTHER_SECONDS)
    many = _ask(folder, question, scratch)
    each = Script([transcribe(), answer("A", (50, 54))])
    for video in sorted(folder.glob("*.mp4")):
        ask(video, question, model=ScriptedModel(script=each), home=scratch)

    measured = f"{many[0]} against {few[0]}; asking each of the 100 takes {len(each.history)}"
    yield Row("Model calls for 100 videos, against 10", measured, "no more", many[0] <= few[0])
    everything = sum(len(sent.system + sent.text) for sent in each.history)
    measured = f"{many[1]:,} against {few[1]:,}; asking each takes {everything:,}"
    yield Row("Characters sent", measured, "", None)
    yield Row("CPU seconds, the first time", f"{many[2]:.1f} against {few[2]:.1f}", "", None)


def _ask(folder: Path, question: str, scratch: Path) -> tuple[int, int, float]:
    """Calls, characters and seconds, for a model that opens the two best leads and reads each."""

    def open_the_best(sent: Sent) -> Reply:
        return investigate(*map(int, re.findall(r"^\[(\d+)\]", sent.section("leads"), re.MULTILINE)[:2]))

    script = FolderScript(open_the_best, combine(), videos=Script([transcribe(), answer("A", (50, 54))]))
    started = time.process_time()
    result = ask(folder, question, model=ScriptedModel(script=script), home=tempfile.mkdtemp(dir=scratch))
    assert not any(one.error for one in result.videos), result.warnings
    characters = sum(len(sent.system + sent.text) for sent in [*script.asked, *script.videos.history])
    return result.usage.calls, characters, time.process_time() - started
