"""Which files of a folder hold the questions."""

from pathlib import Path

from videoloop.errors import InputError
from videoloop.evaluation.datasets.lvbench import META

_LONGVIDEOBENCH_PARTS = {
    "validation": ("lvb_val.json", "validation-*.parquet"),
    "test": ("lvb_test_wo_gt.json", "test-*.parquet"),
}


def question_files(path: Path, part: str) -> list[Path]:
    """`part` is `validation` or `test`, and matters where a folder has both."""
    if not path.is_dir():
        return [path]
    if files := _first_found(path, META, f"data/{META}"):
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
        f"Parquet files, lvb_val.json or {META}."
    )


def _first_found(folder: Path, *patterns: str) -> list[Path]:
    for pattern in patterns:
        # macOS leaves a hidden ._ twin beside each file that it packs.
        if files := sorted(file for file in folder.glob(pattern) if not file.name.startswith(".")):
            return files
    return []
