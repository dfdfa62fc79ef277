"""Questions from a file or a benchmark's folder, all checked before anything is spent on them."""

import json
from pathlib import Path

from videoloop.evaluation.sample import Dataset, Sample
from videoloop.request import Request


def load_dataset(path: Path, split: str | None = None) -> Dataset:
    folder = path.absolute().parent
    rows = [json.loads(line) for line in path.read_text().splitlines() if line.strip()]
    samples = [
        Sample(
            id=str(row["id"]),
            video=folder / row["video"],
            question=row["question"],
            options=tuple(Request.checked(row).options),
            answer=row.get("answer"),
            subtitles=folder / row["subtitles"] if row.get("subtitles") else None,
            images=tuple(folder / name for name in row.get("images", ())),
            tags=row.get("tags", {}),
            spans=tuple((start, end) for start, end in (span if isinstance(span[0], list) else [span]))
            if (span := row.get("span"))
            else (),
            difficulty=row.get("difficulty"),
        )
        for row in rows
    ]
    return Dataset(samples, split=split)
