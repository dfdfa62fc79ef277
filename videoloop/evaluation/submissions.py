"""A benchmark's answers in the form that its own tools read."""

import json
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from videoloop.evaluation.analysis.measures import by_tag
from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.sample import Dataset, Sample
from videoloop.utils.text import option_letter

_LVBENCH_ABILITIES = {
    "entity recognition": "ER",
    "event understanding": "EU",
    "key information retrieval": "KIR",
    "temporal grounding": "TG",
    "reasoning": "Rea",
    "summarization": "Sum",
}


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
