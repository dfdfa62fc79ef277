"""From a file or a folder to a dataset: find the tables, recognise their kind, read every row, check."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from videoloop.errors import InputError
from videoloop.evaluation.datasets.benchmarks import (
    LONG_GROUP,
    LVBENCH_TABLE,
    LongVideoBench,
    LvBench,
    Release,
    flattened,
    recognise,
)
from videoloop.evaluation.datasets.checks import Attachments, Faults, check_fields, warnings_about
from videoloop.evaluation.datasets.own import OwnQuestions, difficulty_of, names_of, row_id
from videoloop.evaluation.datasets.reading import Row, Table, quoted, read_table
from videoloop.evaluation.sample import Dataset, Sample
from videoloop.utils.text import plural

DatasetKind = OwnQuestions | Release

_LONGVIDEOBENCH_SPLITS = {
    "validation": None,
    "long": LONG_GROUP,
    "test": None,
    "test-long": LONG_GROUP,
}

_LONGVIDEOBENCH_PARTS = {
    "validation": ("lvb_val.json", "validation-*.parquet"),
    "test": ("lvb_test_wo_gt.json", "test-*.parquet"),
}


def load_dataset(
    path: Path, split: str | None = None, limit: int | None = None, seed: int | None = None
) -> Dataset:
    """`limit` takes the first questions or, with `seed`, a random sample."""
    # Links are not followed: the hub's cache links each file to a blob in another folder.
    path = Path(os.path.abspath(path))  # noqa: PTH100
    split = (split or "").strip().casefold() or None
    files = _question_files(path, "test" if split in ("test", "test-long") else "validation")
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


def _question_files(path: Path, part: str) -> list[Path]:
    """`part` is `validation` or `test`, and matters where a folder has both."""
    if not path.is_dir():
        return [path]
    if files := _first_found(path, LVBENCH_TABLE, f"data/{LVBENCH_TABLE}"):
        return files
    if _first_found(path, "lvb_*.json", "validation-*.parquet"):
        patterns = _LONGVIDEOBENCH_PARTS[part]
        if files := _first_found(path, *patterns):
            return files
        raise InputError(f"{path} has no {' or '.join(patterns)}, which the {part} questions are in.")
    if files := _first_found(path, "*.parquet", "*/*.parquet"):
        return files
    files = _first_found(path, "*.jsonl") + _first_found(path, "*.[ct]sv")
    if len(files) == 1:
        return files
    if files:
        names = ", ".join(file.name for file in files[:10])
        raise InputError(f"{path} has several tables ({names}). Give the one with the questions.")
    raise InputError(
        f"{path} has no questions. Give a JSON Lines or CSV file, or a benchmark's folder with its "
        f"Parquet files, lvb_val.json or {LVBENCH_TABLE}."
    )


def _first_found(folder: Path, *patterns: str) -> list[Path]:
    for pattern in patterns:
        # macOS leaves a hidden ._ twin beside each file that it packs.
        if files := sorted(file for file in folder.glob(pattern) if not file.name.startswith(".")):
            return files
    return []
