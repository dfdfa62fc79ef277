"""From files to a dataset: recognise the kind, read every row, choose the split, check."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from videoloop.errors import InputError
from videoloop.evaluation.datasets.checks import Attachments, check_fields, warnings_about
from videoloop.evaluation.datasets.columns import names_of
from videoloop.evaluation.datasets.folders import question_files
from videoloop.evaluation.datasets.lvbench import flattened
from videoloop.evaluation.datasets.own import OwnQuestions
from videoloop.evaluation.datasets.reading import read_table
from videoloop.evaluation.datasets.released import LONG_GROUP, LongVideoBench, LvBench, Release, recognise
from videoloop.evaluation.datasets.table import Faults, Row, Table, quoted
from videoloop.evaluation.sample import Dataset, Sample
from videoloop.utils.text import plural

DatasetKind = OwnQuestions | Release

_LONGVIDEOBENCH_SPLITS = {
    "validation": None,
    "long": LONG_GROUP,
    "test": None,
    "test-long": LONG_GROUP,
}


def load_dataset(
    path: Path, split: str | None = None, limit: int | None = None, seed: int | None = None
) -> Dataset:
    """`limit` takes the first questions or, with `seed`, a random sample."""
    # Links are not followed: the hub's cache links each file to a blob in another folder.
    path = Path(os.path.abspath(path))  # noqa: PTH100
    split = (split or "").strip().casefold() or None
    files = question_files(path, "test" if split in ("test", "test-long") else "validation")
    kind, table = _recognised(path, [flattened(read_table(file, names_of("question"))) for file in files])
    faults = Faults(path, kind.id)
    read = _samples(kind, table.rows, faults)
    try:
        wanted = _tag_value(kind, split, [sample for _, sample in read]) if split else None
    except InputError:
        faults.refuse_any()  # The split may be missing only because its rows are bad.
        raise
    samples, attachments = [], Attachments()
    for row, sample in read:
        if wanted is None or sample.tags.get(kind.split_tag, "").casefold() == wanted:
            with faults.of(row):
                attachments.check(sample)
                samples.append(sample)
    faults.refuse_any()
    if isinstance(kind, LongVideoBench) and split == "long" and not any(sample.answer for sample in samples):
        split = "test-long"  # Published figures for `long` are those of the validation questions.
    asked = samples[:limit] if seed is None else _drawn(samples, limit, seed)
    warnings = [*table.warnings, *kind.warnings, *warnings_about(asked)]
    if isinstance(kind, LvBench) and (unlocated := [sample.id for sample in asked if not sample.spans]):
        warnings.append(
            f"Citations are not scored for {plural(len(unlocated), 'question')}, such as id "
            f"{quoted(unlocated[0])}, whose time_reference is missing, unreadable or backwards."
        )
    partial = len(asked) < len(samples)
    return Dataset(asked, kind.benchmark, split, warnings, partial, seed if partial else None)


def _drawn(samples: Sequence[Sample], limit: int | None, seed: int) -> list[Sample]:
    """By a digest of the id, so that a sample is the same on any machine, and holds every smaller one."""
    ranked = sorted(samples, key=lambda sample: hashlib.sha256(f"{seed}:{sample.id}".encode()).digest())
    chosen = {sample.id for sample in ranked[:limit]}
    return [sample for sample in samples if sample.id in chosen]


def _recognised(path: Path, tables: Sequence[Table]) -> tuple[DatasetKind, Table]:
    releases = [recognise(table.columns) for table in tables]
    if len({type(release) for release in releases}) > 1:
        raise InputError(f"{path} holds tables of different kinds. Give one benchmark's folder, or one file.")
    whole = Table(
        [row for table in tables for row in table.rows], [line for table in tables for line in table.warnings]
    )
    return releases[0] or OwnQuestions(whole), whole


def _samples(kind: DatasetKind, rows: Sequence[Row], faults: Faults) -> list[tuple[Row, Sample]]:
    read = []
    first_rows: dict[str, Row] = {}
    for row in rows:
        with faults.of(row):
            if row.fault:
                raise InputError(row.fault)
            if (id := kind.id(row)) and (first := first_rows.setdefault(id, row)) is not row:
                raise InputError(f"The id is used twice: {first.place} has it too.")
            sample = kind.sample(row)
            check_fields(sample)
            read.append((row, sample))
    return read


def _tag_value(kind: DatasetKind, split: str, samples: Sequence[Sample]) -> str | None:
    """The value of the kind's split tag that `split` stands for. None stands for every question."""
    values = dict.fromkeys(sample.tags.get(kind.split_tag, "").casefold() for sample in samples)
    splits: dict[str, str | None] = {value: value for value in values if value}
    if isinstance(kind, LongVideoBench):
        splits = {n: g for n, g in _LONGVIDEOBENCH_SPLITS.items() if g is None or g in values} | splits
        splits.pop(LONG_GROUP, None)
        is_validation = any(sample.answer for sample in samples)
        if split in ("validation", "test", "test-long") and is_validation != (split == "validation"):
            raise InputError(f"This file does not hold the {split} questions. Give the benchmark's folder.")
    if not splits:
        raise InputError(
            f"These questions have no splits. To choose {quoted(split)}, add a column named split."
        )
    if split not in splits:
        raise InputError(f"There is no split {quoted(split)}. Choose from: {', '.join(list(splits)[:30])}.")
    return splits[split]
