"""How hard each question is, from its own row or from a sheet beside a benchmark."""

from dataclasses import replace
from pathlib import Path

from videoloop.errors import InputError
from videoloop.evaluation.datasets.cells import is_blank, number_of, refuse_grouping_points, text_of
from videoloop.evaluation.datasets.columns import fields_of, names_of, row_id
from videoloop.evaluation.datasets.reading import read_table
from videoloop.evaluation.datasets.table import Faults, Row, quoted
from videoloop.evaluation.sample import Dataset

LEVELS = {"easy": 0.0, "medium": 0.5, "hard": 1.0}


def difficulty_of(row: Row) -> float | None:
    """`difficulty`, or else the share of attempts that fail."""
    fields = fields_of(row)
    if row.delimiter == ";":
        refuse_grouping_points(fields.get("difficulty"))
    if not is_blank(fields.get("difficulty")):
        text = text_of(fields["difficulty"], "difficulty").casefold()
        return LEVELS[text] if text in LEVELS else _amount(text, "difficulty")
    if is_blank(fields.get("pass_rate")):
        return None
    text = text_of(fields["pass_rate"], "pass rate")
    if not 0 <= (rate := _amount(text, "pass rate")) <= 1:
        raise InputError(f"The pass rate {quoted(text)} is not from 0 to 1. Write a percentage as 75%.")
    return round(1 - rate, 12)


def _amount(text: str, column: str) -> float:
    return number_of(text[:-1], column) / 100 if text.endswith("%") else number_of(text, column)


def with_difficulty(dataset: Dataset, path: Path) -> Dataset:
    """The sheet may list other questions too, such as those of another split."""
    table = read_table(path, names_of("difficulty") | names_of("pass_rate"))
    faults = Faults(path, row_id)
    stated: dict[str, float | None] = {}
    for row in table.rows:
        with faults.of(row):
            if row.fault or not (id := row_id(row)):
                raise InputError(row.fault or "It has no id.")
            difficulty = difficulty_of(row)
            if stated.setdefault(id, difficulty) != difficulty:
                raise InputError("An earlier row gives this id another difficulty.")
    faults.refuse_any()
    known = {sample.id: value for sample in dataset.samples if (value := stated.get(sample.id)) is not None}
    if not any(value is not None for value in stated.values()):
        raise InputError(f"{path} has no value under difficulty or pass_rate.")
    if not known:
        raise InputError(
            f"{path} gives no difficulty or pass_rate for any of the questions. Its ids look like "
            f"{quoted(next(iter(stated)))}, and theirs like {quoted(dataset.samples[0].id)}."
        )
    samples = [
        replace(sample, difficulty=known.get(sample.id, sample.difficulty)) for sample in dataset.samples
    ]
    warnings = [*dataset.warnings, *table.warnings]
    if unrated := [sample.id for sample in samples if sample.difficulty is None]:
        warnings.append(
            f"{path.name} gives no difficulty for {len(unrated):,} of {len(samples):,} questions, "
            f"such as {quoted(unrated[0])}."
        )
    return replace(dataset, samples=samples, warnings=warnings)
