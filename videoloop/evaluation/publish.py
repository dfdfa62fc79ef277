"""The files that people read. All are derived from the runs and marks, and rewritten by every batch."""

import itertools
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from videoloop.evaluation.analysis.index_page import index_html
from videoloop.evaluation.analysis.schema import Summary
from videoloop.evaluation.analysis.summary import summarize
from videoloop.evaluation.analysis.tables import markdown, outcomes_csv
from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.sample import Dataset
from videoloop.evaluation.submissions import leaderboard_entry, submission
from videoloop.evaluation.task import Batch
from videoloop.runs.destination import Destination, Kind

_RESULT = Kind("an evaluation's result", lambda path: True)


def can_plot() -> bool:
    return find_spec("matplotlib") is not None


def publish(dataset: Dataset, outcomes: Sequence[Outcome], batch: Batch) -> Summary:
    folder = batch.folder.path
    summary = summarize(dataset, outcomes, str(batch.plan.settings.model))
    _write(folder / "summary.json", summary.model_dump_json(indent=1))
    _write(folder / "summary.md", markdown(summary))
    _write(folder / "outcomes.jsonl", "".join(f"{one.model_dump_json()}\n" for one in outcomes))
    # Excel takes a file without this mark for a legacy encoding.
    _write(folder / "outcomes.csv", "\ufeff" + outcomes_csv(dataset, outcomes))

    for mode, repeat in itertools.product(batch.plan.modes, range(1, batch.plan.repeats + 1)):
        chosen = [outcome for outcome in outcomes if (outcome.mode, outcome.repeat) == (mode, repeat)]
        for name, content in filter(None, [submission(dataset, chosen), leaderboard_entry(dataset, chosen)]):
            _write(folder / "submissions" / f"{mode}-{repeat}" / name, content)

    plots = _plots(summary) if can_plot() else {}
    for name, png in plots.items():
        _write(folder / "plots" / f"{name}.png", png)
    reports = {page.stem: f"reports/{page.name}" for page in folder.glob("reports/*.html")}
    _write(folder / "index.html", index_html(summary, dataset, outcomes, plots, reports))
    return summary


def _write(path: Path, content: bytes | str) -> None:
    """Forced, since the folder was found to be the evaluation's when it was claimed."""
    Destination(path, _RESULT, force=True).write(content)


def _plots(summary: Summary) -> dict[str, bytes]:
    from videoloop.evaluation.analysis.plots import figures, png

    return {name: png(figure) for name, figure in figures(summary).items()}
