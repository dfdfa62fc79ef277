"""Fits the constants in videoloop/embedded/calibration.py to files of questions, one constant at a time.

    python -m benchmarks.embedded_fit QUESTIONS.jsonl... [--videos FOLDER] [--only NAME]...

It tries a step up and a step down, goes on while that helps, and prints each trial. The models' readings are
cached in VIDEOLOOP_HOME, so trials after the first mostly repeat the arithmetic. Every third question is set
aside, and shows whether a gain is real. It changes no file.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import videoloop
from benchmarks.embedded import Case, read_cases
from videoloop.embedded import calibration

STEP = 0.25
"""Of a constant's value."""
WRONG_COSTS = 9
"""Right answers, so that a kind of answer is worth stating only if nine in ten are right."""


def worth(case: Case) -> int:
    settings = videoloop.Settings(model="local")
    result = videoloop.ask(case.video, case.question, options=case.options, settings=settings)
    outcome = result.model_dump(mode="json")
    if case.options:
        return case.is_right(outcome)
    stated = result.found * (1 if case.is_right(outcome) else -WRONG_COSTS)
    return stated + case.is_located(outcome)


def trial(cases: Sequence[Case], title: str) -> int:
    worths = list(map(worth, cases))
    aside = sum(worths[::3])
    print(f"{title:28}fitted {sum(worths) - aside:5}   set aside {aside:5}", flush=True)
    return sum(worths) - aside


def main() -> None:
    names = list(filter(str.isupper, vars(calibration)))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("questions", type=Path, nargs="+")
    parser.add_argument("--videos", type=Path, help="where they are, if not beside the questions")
    parser.add_argument("--only", action="append", choices=names, help="a constant to fit. Default: all")
    given = parser.parse_args()
    cases = [case for path in given.questions for case in read_cases(path, given.videos)]
    best = trial(cases, "As they are")
    for name in given.only or names:
        value = first = getattr(calibration, name)
        for step in (STEP * first, -STEP * first):
            while (value - first) * step >= 0:
                setattr(calibration, name, value + step)
                if (reached := trial(cases, f"{name} {value + step:.2f}")) <= best:
                    break
                best, value = reached, value + step
        setattr(calibration, name, value)
        print(f"{name} = {value:.2f}")


if __name__ == "__main__":
    main()
