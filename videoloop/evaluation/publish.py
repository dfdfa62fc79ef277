"""The files that people and benchmarks read. All are derived from the runs and records, by every batch."""

import itertools
import json
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import Any

from videoloop.evaluation.analysis.index_page import index_html
from videoloop.evaluation.analysis.measures import by_tag
from videoloop.evaluation.analysis.schema import Summary
from videoloop.evaluation.analysis.summary import summarize
from videoloop.evaluation.analysis.tables import markdown, outcomes_csv
from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.plan import Batch
from videoloop.evaluation.sample import Dataset, Sample
from videoloop.runs.destination import Destination, Kind
from videoloop.utils.text import option_letter

_RESULT = Kind("an evaluation's result", lambda path: True)

_LVBENCH_ABILITIES = {
    "entity recognition": "ER",
    "event understanding": "EU",
    "key information retrieval": "KIR",
    "temporal grounding": "TG",
    "reasoning": "Rea",
    "summarization": "Sum",
}


def can_plot() -> bool:
    return find_spec("matplotlib") is not None


def publish(dataset: Dataset, outcomes: Sequence[Outcome], batch: Batch) -> Summary:
    folder = batch.folder.path
    summary = summarize(dataset, outcomes, str(batch.plan.settings.model))
    _write(folder / "summary.json", summary.model_dump_json(indent=1))
    _write(folder / "summary.md", markdown(summary))
    _write(folder / "outcomes.jsonl", "".join(f"{one.model_dump_json()}\n" for one in outcomes))
    # Excel takes a file without this mark for a legacy encoding.
    _write(folder / "outcomes.csv", outcomes_csv(dataset, outcomes))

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


def submission(dataset: Dataset, outcomes: Sequence[Outcome]) -> tuple[str, str] | None:
    """The file's name and content, for the outcomes of one mode and repeat. None for a user's questions."""
    if dataset.benchmark is None:
        return None
    by_id = {outcome.id: outcome for outcome in outcomes}
    if len(by_id) < len(outcomes):
        raise ValueError("A submission takes the outcomes of one mode and one repeat.")
    responses = {sample.id: _response(sample, by_id.get(sample.id)) for sample in dataset.samples}
    content: object
    match dataset.benchmark:
        case "video-mme":
            content = _by_video(dataset.samples, responses)
        case "longvideobench" | "lvbench":
            content = responses
        case "videommmu":
            content = _by_track(dataset.samples, responses)
    kind = "partial" if _is_partial(dataset, outcomes) else "submission"
    name = "-".join(filter(None, [dataset.benchmark, dataset.split, kind]))
    return f"{name}.json", json.dumps(content, indent=2) + "\n"


def leaderboard_entry(dataset: Dataset, outcomes: Sequence[Outcome]) -> tuple[str, str] | None:
    """LVBench's leaderboard takes accuracies, which say nothing unless they are of all its questions."""
    if dataset.benchmark != "lvbench" or dataset.split or _is_partial(dataset, outcomes):
        return None
    right = {outcome.id for outcome in outcomes if outcome.correct}
    abilities = by_tag(dataset.samples).get("question_type", {})
    groups = {short: abilities[name] for name, short in _LVBENCH_ABILITIES.items() if name in abilities}
    content = {
        name: fmean(sample.id in right for sample in samples)
        for name, samples in (groups | {"Overall": dataset.samples}).items()
    }
    return "result.json", json.dumps(content, indent=2) + "\n"


def _is_partial(dataset: Dataset, outcomes: Sequence[Outcome]) -> bool:
    return dataset.partial or any(outcome.status == "unfinished" for outcome in outcomes)


def _response(sample: Sample, outcome: Outcome | None) -> str:
    if outcome is None:
        return ""
    return (outcome.choice if sample.options else outcome.answer) or ""


def _by_video(samples: Sequence[Sample], responses: Mapping[str, str]) -> list[dict[str, Any]]:
    videos: dict[str, dict[str, Any]] = {}
    for sample in samples:
        name = sample.video_id or sample.video.stem
        categories = {tag: sample.tags.get(tag) for tag in ("duration", "domain", "sub_category")}
        videos.setdefault(name, {"video_id": name, **categories, "questions": []})["questions"].append(
            {
                "question_id": sample.id,
                "task_type": sample.tags.get("task_type"),
                "question": sample.question,
                "options": [f"{option_letter(index)}. {text}" for index, text in enumerate(sample.options)],
                "answer": sample.answer,
                "response": responses[sample.id] or _counted_as_wrong(sample),
            }
        )
    return list(videos.values())


def _counted_as_wrong(sample: Sample) -> str:
    """Video-MME's scorer leaves a response without a letter out of the total, which would raise the score."""
    return f"no answer; {'B' if sample.answer == 'A' else 'A'} marks it wrong" if sample.answer else ""


def _by_track(samples: Sequence[Sample], responses: Mapping[str, str]) -> dict[str, dict[str, str]]:
    tracks: dict[str, dict[str, str]] = {}
    for sample in samples:
        track = sample.tags["track"]
        tracks.setdefault(track, {})[sample.id.removeprefix(f"{track}-")] = responses[sample.id]
    return tracks
