"""Whether an answer is right, by rule."""

import re

from videoloop.evaluation.sample import Benchmark, Sample


def is_correct(sample: Sample, answer: str, choice: str | None, benchmark: Benchmark | None) -> bool | None:
    """None where the sample has no right answer."""
    if sample.answer is None:
        return None
    if sample.options:
        return choice == sample.answer
    return f" {_words(sample.answer)} " in f" {_words(answer)} "


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
