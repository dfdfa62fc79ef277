"""The files that people read. All are derived from the runs and marks, and rewritten by every batch."""

import itertools
from collections.abc import Sequence
from importlib.util import find_spec

from videoloop.evaluation.analysis.index_page import index_html
from videoloop.evaluation.analysis.summary import Summary, summarize
from videoloop.evaluation.analysis.tables import markdown, outcomes_csv
from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.sample import Dataset
from videoloop.evaluation.submissions import leaderboard_entry, submission
from videoloop.evaluation.task import Batch
from videoloop.utils.files import write_atomically


def can_plot() -> bool:
    return find_spec("matplotlib") is not None


def publish(dataset: Dataset, outcomes: Sequence[Outcome], batch: Batch) -> Summary:
    folder = batch.folder.path
    summary = summarize(dataset, outcomes, str(batch.plan.settings.model))
    write_atomically(folder / "summary.json", summary.model_dump_json(indent=1))
    write_atomically(folder / "summary.md", markdown(summary))
    write_atomically(folder / "outcomes.jsonl", "".join(f"{one.model_dump_json()}\n" for one in outcomes))
    # Excel takes a file without this mark for a legacy encoding.
    write_atomically(folder / "outcomes.csv", "\ufeff" + outcomes_csv(dataset, outcomes))

    for mode, repeat in itertools.product(batch.plan.modes, range(1, batch.plan.repeats + 1)):
        chosen = [outcome for outcome in outcomes if (outcome.mode, outcome.repeat) == (mode, repeat)]
        for name, content in filter(None, [submission(dataset, chosen), leaderboard_entry(dataset, chosen)]):
            write_atomically(folder / "submissions" / f"{mode}-{repeat}" / name, content)

    plots = _plots(summary) if can_plot() else {}
    for name, png in plots.items():
        write_atomically(folder / "plots" / f"{name}.png", png)
    reports = {page.stem: f"reports/{page.name}" for page in folder.glob("reports/*.html")}
    write_atomically(folder / "index.html", index_html(summary, dataset, outcomes, plots, reports))
    return summary


def _plots(summary: Summary) -> dict[str, bytes]:
    from videoloop.evaluation.analysis.plots import figures, png

    return {name: png(figure) for name, figure in figures(summary).items()}
