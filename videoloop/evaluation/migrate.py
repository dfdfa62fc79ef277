"""Recognises the questions in an evaluation that release 0.1.0 stored. `runs/migrate.py` opens its runs."""

from collections.abc import Sequence
from dataclasses import replace

from videoloop.evaluation.datasets.choices import PLACEHOLDERS, unlabelled, without_padding
from videoloop.evaluation.sample import Sample


def digests_in_first_release(sample: Sample) -> list[str]:
    readings = options_in_any_release(sample.options)
    return [replace(sample, options=tuple(options)).digest()[:16] for options in readings]


def options_in_any_release(options: Sequence[str]) -> list[list[str]]:
    """Release 0.1.0 dropped placeholders and letters from them."""
    readings = [list(options), without_padding(options, PLACEHOLDERS)]
    return readings + [unlabelled(options) for options in readings]
