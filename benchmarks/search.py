"""How often a search finds the right moment, and nothing for what is absent.

WORKDIR needs `footage/` and `meetings/`, which docs/internals/benchmarks.md describes.
"""

import json
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.row import Row
from tests.support.videos import make_video
from videoloop import search
from videoloop.media.cues import Cue
from videoloop.media.subtitles.find import read_subtitles
from videoloop.utils.terms import query_terms

FILM = "big-buck-bunny.mp4"


def measure(workdir: Path) -> list[Row]:
    given, own = searches(workdir)
    held_out = _lines(Path(__file__).with_name("held-out-searches.jsonl"))
    sets = {"Given": given, "Further": own, "Held-out": held_out}
    rows = [row for name, cases in sets.items() if cases for row in _footage(name, cases, workdir)]
    return [*rows, *_meetings(workdir)]


def searches(workdir: Path) -> tuple[list[dict], list[dict]]:
    """Any searches of the film that lie beside it, and ours."""
    path = workdir / "footage/bunny-searches.jsonl"
    given = [{"video": FILM, **case} for case in _lines(path)] if path.exists() else []
    return given, _lines(Path(__file__).with_name("searches.jsonl"))


def is_hit(spans: list[tuple[float, float]], case: dict) -> bool:
    return any(start < last and end > first for start, end in spans[:3] for first, last in case["spans"])


def found(video: Path, case: dict, home: Path, **options) -> list[tuple[float, float]]:
    return [
        (moment.start, moment.end) for moment in search(video, case["query"], limit=3, home=home, **options)
    ]


def _lines(path: Path) -> list[dict]:
    return list(map(json.loads, path.read_text().splitlines()))


def _footage(name: str, cases: list[dict], workdir: Path) -> list[Row]:
    results = [(case, found(workdir / "footage" / case["video"], case, workdir / "home")) for case in cases]
    present = {case["query"]: is_hit(spans, case) for case, spans in results if case["spans"]}
    absent = {case["query"]: not spans for case, spans in results if not case["spans"]}
    return [
        _share(f"{name} searches, in the first three", present, 0.9),
        _share(f"{name} searches for absent things, empty", absent, 0.8),
    ]


def _share(what: str, right: dict[str, bool], target: float) -> Row:
    wrong = "; ".join(query for query in right if not right[query])
    measured = f"{sum(right.values())} of {len(right)}" + (f" (not: {wrong})" if wrong else "")
    return Row(what, measured, f"{target:.0%}", sum(right.values()) >= target * len(right))


def _meetings(workdir: Path) -> Iterator[Row]:
    cases = _lines(workdir / "meetings/queries.jsonl")
    cues = {
        case["subtitles"]: read_subtitles(workdir / "meetings" / case["subtitles"]).cues for case in cases
    }
    videos = {
        name: blank_video(workdir / "meetings" / name, said[-1].end, workdir / "meeting-videos")
        for name, said in cues.items()
    }
    is_tuned = np.array([case["subtitles"] in sorted(cues)[::2] for case in cases])
    plain = np.array([is_hit(_by_bm25(cues[case["subtitles"]], case["query"]), case) for case in cases])

    def row(what: str, margin: float) -> Row:
        options = {"home": workdir / "home", "sources": ["speech"], "on_event": lambda event: None}
        hits = np.array([is_hit(found(videos[case["subtitles"]], case, **options), case) for case in cases])
        whole, tuned, others = (
            f"{hits[part].sum()} of {part.sum()} against BM25's {plain[part].sum()}"
            for part in (is_tuned | True, is_tuned, ~is_tuned)
        )
        measured = f"{whole}; in the half used for tuning {tuned}, and in the other {others}"
        target = f"{100 * margin:.0f} points over BM25" if margin else "no worse than BM25"
        return Row(what, measured, target, bool(hits.mean() >= plain.mean() + margin))

    yield row("Meetings, a relevant passage in the first three", 0.1)
    with mock.patch("videoloop.index.encoders.has_encoders", lambda: False):
        by_words = row("Meetings, without the `local` extra", 0)
    yield by_words


def _by_bm25(cues: Sequence[Cue], query: str) -> list[tuple[float, float]]:
    """SQLite's, with Porter stems, on passages of 45 seconds."""
    passages = [list(passage) for _, passage in groupby(cues, lambda cue: cue.start // 45)]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE said USING fts5(words, tokenize = porter)")
        database.executemany("INSERT INTO said VALUES (?)", ([" ".join(c.text for c in p)] for p in passages))
        match = " OR ".join(f'"{term}"' for term in query_terms(query.lower()))
        best = database.execute("SELECT rowid - 1 FROM said(?) ORDER BY rank LIMIT 3", [match]).fetchall()
    return [(passages[number][0].start, passages[number][-1].end) for (number,) in best]


def blank_video(subtitles: Path, seconds: float, folder: Path) -> Path:
    if not (path := folder / f"{subtitles.stem}.mp4").exists():
        folder.mkdir(exist_ok=True)
        shutil.copyfile(subtitles, folder / subtitles.name)
        make_video(
            path, seconds, times=range(0, int(seconds), 10), paint=lambda image, time: None, timed=False
        )
    return path
