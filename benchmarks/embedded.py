"""The embedded model's truthfulness, leads and time on files of questions.

    python -m benchmarks.embedded QUESTIONS.jsonl... --out FOLDER [--videos FOLDER] [--release CHECKOUT]

Each line has `id`, `video`, `question`, `answers` (short answers, or none if the video does not tell) and
`spans`, and may have `language` and `options`. An answer is right if it holds one of `answers` as whole
words. A line may instead have one `answer`, which with options is a letter, and `span`.

Results go to FOLDER/ours.jsonl, and the same command continues a run that was stopped. A few questions are
timed, each in a new process as a user would ask it. The rest share one process. With `--release`, that
checkout is given the timed questions and those with options. Times are fair only if the home holds no
readings of those questions.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).parents[1]
Outcome = dict[str, Any]

# It uses only the public API, so that it runs in any checkout.
WORKER = """
import json, sys, videoloop
settings = videoloop.Settings(model="local", whisper_model="small")
for id, video, question, options in map(json.loads, sys.stdin):
    result = videoloop.ask(video, question, options=options, settings=settings)
    print(json.dumps({"id": id, **result.model_dump(mode="json")}), flush=True)
"""


@dataclass(frozen=True)
class Case:
    id: str
    video: Path
    question: str
    options: list[str]
    answers: list[str]
    spans: list[list[float]]
    language: str

    def is_right(self, outcome: Outcome) -> bool:
        if self.options and set(self.answers) & set(self.options):
            return outcome["answer"] in self.answers
        said = _plain(outcome["answer"])
        return any(re.search(rf"(?<!\w){re.escape(_plain(one))}(?:e?s)?(?!\w)", said) for one in self.answers)

    def is_located(self, outcome: Outcome) -> bool:
        offered = (outcome["evidence"] or outcome.get("leads", []))[:3]
        return any(
            one["start"] <= end and one["end"] >= start for one in offered for start, end in self.spans
        )


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def read_cases(path: Path, videos: Path | None) -> list[Case]:
    cases = []
    for row in map(json.loads, filter(str.strip, path.read_text(encoding="utf-8").splitlines())):
        options, answer = row.get("options", []), row.get("answer")
        answers = [options[ord(answer) - ord("A")] if options else str(answer)] if answer else []
        video = (videos or path.parent) / row["video"]
        case = Case(
            id=f"{path.stem}/{row['id']}",
            video=(video if video.exists() else video.parent / "meetings" / video.name).absolute(),
            question=row["question"],
            options=options,
            answers=row.get("answers", answers),
            spans=np.reshape(row.get("spans", row.get("span", [])), (-1, 2)).tolist(),
            language=row.get("language", "en"),
        )
        cases.append(case)
    return cases


@dataclass(frozen=True)
class Checkout:
    path: Path
    home: Path
    results: Path

    def outcomes(self) -> dict[str, Outcome]:
        lines = self.results.read_text(encoding="utf-8").splitlines() if self.results.exists() else []
        return {outcome["id"]: outcome for outcome in map(json.loads, lines)}

    def index(self, cases: Sequence[Case]) -> None:
        videos = sorted({str(case.video) for case in cases})
        code = "from videoloop.cli import main; main()"
        with self._python(code, "index", "--whisper-model=small", *videos) as process:
            process.communicate()

    def ask(self, cases: Sequence[Case], *, timed: bool = False) -> None:
        """Those that have no result yet, in one process."""
        done = self.outcomes()
        if not (cases := [case for case in cases if case.id not in done]):
            return
        used, started = _cpu_seconds(), time.perf_counter()
        with self._python(WORKER) as worker:
            assert worker.stdin and worker.stdout
            for case in cases:
                print(json.dumps([case.id, str(case.video), case.question, case.options]), file=worker.stdin)
                worker.stdin.flush()
                if not (line := worker.stdout.readline()):
                    sys.exit(f"{case.id} failed in {self.path}.")
                result = json.loads(line)
                outcome = {"id": case.id, "question": case.question, "answers": case.answers}
                outcome |= {name: result.get(name, []) for name in ("answer", "found", "evidence", "leads")}
                outcome |= {"right": case.is_right(outcome), "located": case.is_located(outcome)}
                if timed:
                    worker.communicate()
                    outcome |= {
                        "cpu_seconds": _cpu_seconds() - used,
                        "seconds": time.perf_counter() - started,
                    }
                with self.results.open("a", encoding="utf-8") as file:
                    print(json.dumps(outcome, ensure_ascii=False), file=file)

    def _python(self, *arguments: str) -> "subprocess.Popen[str]":
        environment = os.environ | {"VIDEOLOOP_HOME": str(self.home), "PYTHONPATH": str(self.path)}
        pipe, command = subprocess.PIPE, [sys.executable, "-c", *arguments]
        return subprocess.Popen(command, cwd=self.path, env=environment, stdin=pipe, stdout=pipe, text=True)


def _cpu_seconds() -> float:
    return os.times().children_user + os.times().children_system


def table(cases: Sequence[Case], outcomes: dict[str, Outcome]) -> dict[str, str]:
    asked = [(case, outcomes[case.id]) for case in cases if case.id in outcomes]
    plain = [(case, one) for case, one in asked if not case.options]
    answerable = [(case, one) for case, one in plain if case.answers]
    return {
        "Stated answers that are right": _tally(case.is_right(one) for case, one in plain if one["found"]),
        "Answerable, and answered rightly": _tally(one["found"] and c.is_right(one) for c, one in answerable),
        "Right moment in the first three": _tally(c.is_located(one) for c, one in answerable if c.spans),
        "Unanswerable, and not answered": _tally(not one["found"] for c, one in plain if not c.answers),
        "With options, right": _tally(c.is_right(one) for c, one in asked if c.options and c.answers),
    }


def _tally(marks: Iterable[bool]) -> str:
    listed = list(marks)
    return f"{sum(listed)} of {len(listed)} ({sum(listed) / len(listed):.0%})" if listed else ""


def _show(title: str, rows: dict[str, str]) -> None:
    if any(rows.values()):
        print(title, *(f"  {name:36}{value}" for name, value in rows.items() if value), sep="\n")


def _times(cases: Sequence[Case], outcomes: dict[str, Outcome]) -> dict[str, str]:
    timed = [outcomes[case.id] for case in cases if "seconds" in outcomes[case.id]]
    rows = {}
    for name in ("cpu_seconds", "seconds") if timed else ():
        times = [one[name] for one in timed]
        rows[f"{name}, {len(times)} timed"] = f"mean {np.mean(times):.1f}, median {np.median(times):.1f}"
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("questions", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the results")
    parser.add_argument("--videos", type=Path, help="where they are, if not beside the questions")
    parser.add_argument("--home", type=Path, help="keeps indexes and readings. Default: FOLDER/home")
    parser.add_argument("--release", type=Path, help="a checkout to compare with")
    parser.add_argument("--timed", type=int, default=10, help="how many questions to time")
    given = parser.parse_args()
    cases = [case for path in given.questions for case in read_cases(path, given.videos)]
    timed = cases[:: len(cases) // max(given.timed, 1) or 1][: given.timed]
    chosen = [case for case in cases if case.options and case.answers]
    out = given.out.absolute()
    out.mkdir(parents=True, exist_ok=True)

    ours = Checkout(ROOT, (given.home or out / "home").absolute(), out / "ours.jsonl")
    ours.index(cases)
    theirs = given.release and Checkout(given.release.absolute(), out / "release-home", out / "release.jsonl")
    if theirs:
        if not theirs.home.exists():  # It starts from the same index, and then shares nothing.
            shutil.copytree(ours.home / "cache", theirs.home / "cache")
        theirs.index([*timed, *chosen])
    for case in timed:
        for checkout in filter(None, (ours, theirs)):
            checkout.ask([case], timed=True)
    ours.ask(cases)
    _show("This checkout", table(cases, ours.outcomes()) | _times(timed, ours.outcomes()))
    _show("Not in English", table([case for case in cases if case.language != "en"], ours.outcomes()))
    if theirs:
        theirs.ask(chosen)
        _show("The release", table(chosen, theirs.outcomes()) | _times(timed, theirs.outcomes()))


if __name__ == "__main__":
    main()
