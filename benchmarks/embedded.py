"""The embedded model's accuracy, time and memory on a file of questions.

    python -m benchmarks.embedded QUESTIONS.jsonl [--seed N]

Each question runs in a new process. The first on each video is cold: only the weights are on disk.
"""

import argparse
import json
import multiprocessing
import random
import re
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

MAX_CITED_SECONDS = 60


@dataclass(frozen=True)
class Case:
    id: str
    video: Path
    question: str
    options: list[str]
    answer: str
    """The right option's text, or the whole words that an open answer must hold."""
    spans: list[list[float]]
    subtitles: Path | None
    images: list[Path]


@dataclass(frozen=True)
class Outcome:
    answer: str
    cited: list[tuple[float, float]]
    frames: int
    model_seconds: float
    peak_bytes: int
    seconds: float = 0
    cold: bool = False


def read_cases(path: Path, seed: int) -> list[Case]:
    shuffler, cases = random.Random(seed), []
    for row in map(json.loads, filter(str.strip, path.read_text(encoding="utf-8").splitlines())):
        options = row.get("options", [])
        case = Case(
            id=str(row["id"]),
            video=path.parent / row["video"],
            question=row["question"],
            options=shuffler.sample(options, len(options)),
            answer=options[ord(row["answer"]) - ord("A")] if options else str(row["answer"]),
            spans=np.reshape(row.get("span", []), (-1, 2)).tolist(),
            subtitles=path.parent / row["subtitles"] if row.get("subtitles") else None,
            images=[path.parent / image for image in row.get("images", [])],
        )
        cases.append(case)
    return cases


def guess_blind(cases: Sequence[Case], home: Path) -> list[bool]:
    """The same scoring of options, with no frames and no words. It also fetches all the weights."""
    from videoloop.media.speech.whisper_weights import model_folder
    from videoloop.media.video.cache import Cache
    from videoloop.models.embedded.reader import LocalReader
    from videoloop.models.embedded.scorer import ModelScorer
    from videoloop.utils.progress import silent

    model_folder("base", home / "cache" / "models")
    judge = ModelScorer(LocalReader(lambda spend: None, Cache(home / "blind"), silent), silent)
    judge.weigh("Ready?", ["Yes", "No"], None)
    return [
        max(zip(judge.weigh(case.question, case.options, None), case.options, strict=True))[1] == case.answer
        for case in cases
        if case.options
    ]


def ask(case: Case, home: Path) -> Outcome:
    import videoloop
    from videoloop.media.speech.whisper import Whisper

    listening, words = [], Whisper.words

    def timed_words(*arguments: Any) -> Any:
        started = time.perf_counter()
        heard = words(*arguments)
        listening.append(time.perf_counter() - started)
        return heard

    Whisper.words = timed_words  # type: ignore[method-assign, assignment]
    result = videoloop.ask(
        case.video,
        case.question,
        options=case.options,
        subtitles=case.subtitles,
        images=case.images,
        settings=videoloop.Settings(model="local"),
        home=home,
    )
    return Outcome(
        answer=result.answer,
        cited=[(evidence.start, evidence.end) for evidence in result.evidence],
        frames=result.usage.images,
        model_seconds=sum(listening) + sum(spend.seconds for spend in result.usage.roles.values()),
        peak_bytes=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        * (1 if sys.platform == "darwin" else 1024),
    )


def in_new_process(work: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def is_right(case: Case, outcome: Outcome) -> bool:
    if case.options:
        return outcome.answer == case.answer
    return bool(re.search(rf"(?<!\w){re.escape(case.answer)}(?!\w)", outcome.answer, re.I))


def is_cited(case: Case, outcome: Outcome) -> bool:
    """Whether the citations touch the evidence, and are short enough to be of use."""
    if sum(end - start for start, end in outcome.cited) > MAX_CITED_SECONDS:
        return False
    return any(start <= last and end >= first for start, end in outcome.cited for first, last in case.spans)


def summarise(runs: Sequence[tuple[Case, Outcome]], blind: Sequence[bool]) -> dict[str, str]:
    outcomes = [outcome for _, outcome in runs]
    cold, warm = ([outcome for outcome in outcomes if outcome.cold == wanted] for wanted in (True, False))
    inside = sum(outcome.model_seconds for outcome in cold) / sum(outcome.seconds for outcome in cold)
    return {
        "right": _tally(is_right(*run) for run in runs),
        "right, with options": _tally(is_right(*run) for run in runs if run[0].options),
        "right with no video, with options": _tally(blind),
        "citation hits": _tally(is_cited(*run) for run in runs if run[0].spans),
        "seconds, cold": _spread([outcome.seconds for outcome in cold]),
        "seconds, warm": _spread([outcome.seconds for outcome in warm]),
        "inside the models, cold": f"{inside:.0%}",
        "most frames encoded": str(max(outcome.frames for outcome in outcomes)),
        "peak memory": f"{max(outcome.peak_bytes for outcome in outcomes) / 1e9:.1f} GB",
    }


def _tally(marks: Iterable[bool]) -> str:
    listed = list(marks)
    return f"{sum(listed)} of {len(listed)}"


def _spread(values: Sequence[float]) -> str:
    return f"median {statistics.median(values):.1f}, most {max(values):.1f}" if values else "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("questions", type=Path, help="JSON Lines, with `span` where the evidence lies")
    parser.add_argument("--seed", type=int, default=0, help="shuffles the options")
    arguments = parser.parse_args()
    cases = read_cases(arguments.questions, arguments.seed)
    runs: list[tuple[Case, Outcome]] = []
    with tempfile.TemporaryDirectory() as home:
        blind = in_new_process(guess_blind, cases, Path(home))
        for case in cases:
            started = time.perf_counter()
            outcome = in_new_process(ask, case, Path(home))
            cold = all(case.video != earlier.video for earlier, _ in runs)
            outcome = replace(outcome, seconds=time.perf_counter() - started, cold=cold)
            runs.append((case, outcome))
            print(
                f"{case.id:12} {'right' if is_right(case, outcome) else 'WRONG'}"
                f"  {'cited' if is_cited(case, outcome) else 'uncited':7} {outcome.seconds:6.1f} s"
                f" ({outcome.model_seconds:5.1f} in models) {outcome.frames:3} frames  {outcome.answer}",
                flush=True,
            )
    print()
    for name, value in summarise(runs, blind).items():
        print(f"{name:35}{value}")


if __name__ == "__main__":
    main()
