"""A summary as titled tables of plain text, which the Markdown and the page both show."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from videoloop.evaluation.analysis import paper
from videoloop.evaluation.analysis.measures import MAX_STRAY_SECONDS, TENTHS
from videoloop.evaluation.analysis.schema import Estimate, Summary
from videoloop.utils.text import excerpt, plural

Name = TypeVar("Name", bound=str)

NOTHING = "-"
BENCHMARKS = {
    "video-mme": "Video-MME",
    "longvideobench": "LongVideoBench",
    "videommmu": "VideoMMMU",
    "lvbench": "LVBench",
}
MEASURES = {
    "accuracy": "accuracy",
    "tokens": "tokens a question",
    "hardest_accuracy": "accuracy, hardest quartile",
    "hardest_retrievability": "blind judge, hardest quartile",
}
FEW_VIDEOS = 10
JUDGED_STEPS = (0, 1, 2, 4, 8, 16, 32)


@dataclass(frozen=True)
class SummarySection:
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    labels: int = 1
    """How many columns, from the left, hold words rather than numbers."""


def title(summary: Summary) -> str:
    benchmark = " ".join(filter(None, [BENCHMARKS.get(summary.benchmark or ""), summary.split]))
    return f"{summary.model} on {benchmark}" if benchmark else f"Evaluation of {summary.model}"


def scope(summary: Summary) -> str:
    repeats = f", each asked {summary.repeats} times" if summary.repeats > 1 else ""
    drawn = "" if summary.seed is None else f" A random sample, with seed {summary.seed}."
    return f"{plural(summary.total, 'question')} about {plural(summary.videos, 'video')}{repeats}.{drawn}"


def sections(summary: Summary) -> dict[str, SummarySection]:
    """Those that have something to show. A section's plots have names that begin with its key."""
    modes, main = summary.modes, summary.modes[summary.mode]
    quartiles = {name: mode.by_difficulty for name, mode in modes.items()}
    every = {
        "accuracy": _accuracy(summary),
        "differences": _differences(summary),
        "paper": _paper(summary),
        "repeats": _repeats(summary),
        **{
            tag_key(summary, tag): _breakdown(
                summary, tag, {name: mode.by_tag[tag] for name, mode in modes.items()}
            )
            for tag, groups in main.by_tag.items()
            # A value that every question shares would only repeat the accuracy.
            if list(groups.values()) != [main.accuracy]
        },
        "difficulty": _breakdown(summary, "difficulty quartile", quartiles),
        "citations": _citations(summary),
        "support": _support(summary),
        "not-found": _not_found(summary),
        "retrievability": _retrievability(summary),
        "timeline": _timeline(summary),
        "cost": _mean_costs(summary),
        "totals": _total_costs(summary),
        "failures": _failures(summary),
    }
    return {key: section for key, section in every.items() if section.rows}


def tag_key(summary: Summary, tag: str) -> str:
    """Unique, and safe in a path or a link, whatever the tag is called."""
    number = list(summary.modes[summary.mode].by_tag).index(tag) + 1
    return "-".join([f"tag-{number:02}", *re.findall("[a-z0-9]+", tag.lower()[:40])])


def percent(value: float) -> str:
    return f"{100 * value:.1f}"


def _ranged(estimate: Estimate) -> str:
    return f"{percent(estimate.value)} ({100 * estimate.low:.0f}-{100 * estimate.high:.0f})"


def _measured(estimate: Estimate, sign: str = "") -> list[str]:
    """The interval is the only error bar: a small sample's standard error can be 0 beside a wide one."""
    value, low, high = (f"{100 * end:{sign}z.1f}" for end in (estimate.value, estimate.low, estimate.high))
    return [value, f"{low} to {high}"]


def _accuracy(summary: Summary) -> SummarySection:
    counts = ["failed", "unfinished"]
    rows = [
        [name, *(_measured(mode.accuracy) if mode.accuracy else []), str(mode.failed), str(mode.unfinished)]
        for name, mode in summary.modes.items()
    ]
    main = summary.modes[summary.mode].accuracy
    if main is None:
        return SummarySection(
            "Runs", ["mode", *counts], rows, "No question has a right answer to score against."
        )
    note = "Failed and unfinished questions count as wrong. "
    if main.videos == 1:
        note += "With one video, the intervals say nothing about other videos."
    elif main.videos < FEW_VIDEOS:
        note += f"Intervals are clustered by video, and with only {main.videos} they are wide and rough."
    else:
        note += "Intervals are clustered by video."
    if main.questions < summary.total:
        note += f" Left out for want of a right answer: {plural(summary.total - main.questions, 'question')}."
    return SummarySection("Accuracy", ["mode", "accuracy %", "95% interval", *counts], rows, note)


def _differences(summary: Summary) -> SummarySection:
    return SummarySection(
        "Differences between modes",
        ["mode", "against", "points", "95% interval"],
        [[pair.mode, pair.baseline, *_measured(pair.accuracy, "+")] for pair in summary.differences],
        "Paired by question. Where an interval holds 0, these questions do not tell the two modes apart.",
        labels=2,
    )


def _paper(summary: Summary) -> SummarySection:
    rows = []
    for figure in summary.paper:
        values = [figure.value, paper.ours(figure, summary.modes[figure.mode]) or 0]
        shown = [f"{value:,.0f}" if figure.measure == "tokens" else f"{percent(value)}%" for value in values]
        rows.append([MEASURES[figure.measure], figure.mode, figure.model, *shown])
    frames = " Without --native-video, our native mode sees far fewer frames than an uploaded video has."
    return SummarySection(
        "Beside the paper",
        ["measure", "mode", "the paper's model", "the paper's", "ours"],
        rows,
        f"The paper's figures are for its own models, questions and quartiles. Ours are for {summary.model} "
        f"on {plural(summary.total, 'question')}.{frames if 'native' in summary.modes else ''}",
        labels=3,
    )


def _repeats(summary: Summary) -> SummarySection:
    return SummarySection(
        "Repeats",
        ["mode", *(f"repeat {number + 1}" for number in range(summary.repeats)), "std. deviation"],
        [
            [name, *map(percent, [*mode.by_repeat, mode.repeat_deviation])]
            for name, mode in summary.modes.items()
            if mode.repeat_deviation is not None
        ],
        "Accuracy %. Repeats are averaged within a question, and never count as further questions.",
    )


def _breakdown(summary: Summary, by: str, modes: Mapping[str, Mapping[Name, Estimate]]) -> SummarySection:
    sizes = {group: estimate.questions for group, estimate in modes[summary.mode].items()}
    rows = [
        [str(group), f"{size:,}", *(_ranged(groups[group]) for groups in modes.values())]
        for group, size in sizes.items()
    ]
    note = "Accuracy % (95% interval)."
    if sum(sizes.values()) > summary.total:
        note += " A question can count in several rows."
    return SummarySection(f"By {by}", [by, "questions", *modes], rows, note)


def _citations(summary: Summary) -> SummarySection:
    return SummarySection(
        "Citations",
        ["mode", "questions", "hits %", "95% interval"],
        [
            [name, f"{mode.citation_hits.questions:,}", *_measured(mode.citation_hits)]
            for name, mode in summary.modes.items()
            if mode.citation_hits
        ],
        f"A hit touches a given span, and cites at most {MAX_STRAY_SECONDS} s besides, or half of the "
        "rest of the video if that is less.",
    )


def _support(summary: Summary) -> SummarySection:
    return SummarySection(
        "Checked answers",
        ["mode", "the check", "questions", "right %", "95% interval"],
        [
            [name, support, f"{estimate.questions:,}", *_measured(estimate)]
            for name, mode in summary.modes.items()
            for support, estimate in mode.by_support.items()
        ],
        "The check is of use if the answers that it supports are right more often than the others.",
        labels=2,
    )


def _not_found(summary: Summary) -> SummarySection:
    def share(value: float | None) -> str:
        return NOTHING if value is None else percent(value)

    modes = {name: mode.honesty for name, mode in summary.modes.items() if mode.honesty}
    rows = [
        [
            name,
            f"{one.found:,}",
            share(one.accuracy_when_found),
            f"{one.not_found:,}",
            share(one.accuracy_when_not_found),
        ]
        for name, one in modes.items()
    ]
    return SummarySection(
        "Found and not found",
        ["mode", "found", "right %", "not found", "guessed right %"],
        rows if any(one.not_found for one in modes.values()) else [],
        "Runs that found no answer are still scored on their best guess. "
        "If those guesses are right no more often than chance, the runs owned up rightly.",
    )


def _retrievability(summary: Summary) -> SummarySection:
    curves = [
        (name, group, curve)
        for name, mode in summary.modes.items()
        for group, curve in mode.retrievability.items()
    ]
    last = max((len(curve) - 1 for _, _, curve in curves), default=0)
    steps = [step for step in JUDGED_STEPS if step < last]
    return SummarySection(
        "Retrievability",
        ["mode", "difficulty", *(f"step {step}" for step in steps), "at the end"],
        [
            [name, group, *(percent(curve[: step + 1][-1].value) for step in steps), _ranged(curve[-1])]
            for name, group, curve in curves
        ],
        "The % that a blind judge answers from the policy's context alone. A run that has ended keeps its "
        "last verdict and one never judged counts as wrong, so every step has the same questions.",
        labels=2,
    )


def _timeline(summary: Summary) -> SummarySection:
    return SummarySection(
        "Where each mode looks",
        ["mode", *(str(tenth + 1) for tenth in range(TENTHS))],
        [[name, *map(percent, mode.timeline)] for name, mode in summary.modes.items() if mode.timeline],
        "The % of frames in each tenth of the video.",
    )


def _mean_costs(summary: Summary) -> SummarySection:
    decimals = {"tokens": 0, "dollars": 4, "seconds": 1, "steps": 1, "frames": 1}
    rows = [
        [name, *(_number(getattr(mode.costs, field).mean, places) for field, places in decimals.items())]
        for name, mode in summary.modes.items()
        if mode.costs.tokens.mean is not None
    ]
    return SummarySection(
        "Cost of an answer", ["mode", *decimals], rows, "Means over the runs that gave an answer."
    )


def _total_costs(summary: Summary) -> SummarySection:
    costs = {name: mode.costs for name, mode in summary.modes.items()}
    decimals = {"tokens": 0, "dollars": 4, "seconds": 0, "steps": 0, "frames": 0}
    if any(cost.judge_tokens.total for cost in costs.values()):
        decimals |= {"judge_tokens": 0, "judge_dollars": 4}
    rows = [
        [name, *(_number(getattr(cost, field).total, places) for field, places in decimals.items())]
        for name, cost in costs.items()
    ]
    note = "Totals over all runs."
    if any(cost.estimated for cost in costs.values()):
        note += " Some tokens are estimates, because the server reported none."
    return SummarySection(
        "Cost in all", ["mode", *(field.replace("_", " ") for field in decimals)], rows, note
    )


def _number(value: float | None, decimals: int) -> str:
    return "unknown" if value is None else f"{value:,.{decimals}f}"


def _failures(summary: Summary) -> SummarySection:
    rows = [[", ".join(row.modes), ", ".join(row.ids), row.cause] for row in failure_rows(summary)]
    return SummarySection("Failures", ["modes", "question ids", "cause"], rows, labels=3)


class FailureRow(NamedTuple):
    modes: list[str]
    ids: tuple[str, ...]
    cause: str


def failure_rows(summary: Summary) -> list[FailureRow]:
    """One a cause, since a missing video or a bad key fails many runs alike."""
    causes: dict[str, dict[str, dict[str, None]]] = {}
    for name, mode in summary.modes.items():
        for failure in mode.failures:
            cause = "After answering: " * failure.answered + excerpt(failure.error or "unknown", 300)
            causes.setdefault(cause, {}).setdefault(name, {})[failure.id] = None
    rows = []
    for cause, modes in causes.items():
        alike: dict[tuple[str, ...], list[str]] = {}
        for name, questions in modes.items():
            alike.setdefault(tuple(questions), []).append(name)
        rows += [FailureRow(names, ids, cause) for ids, names in alike.items()]
    return rows
