"""All of a batch's figures. The unit is the question, whose score is its mean over the repeats."""

import itertools
import math
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import get_args

from videoloop.evaluation.analysis import intervals, measures
from videoloop.evaluation.analysis.paper import paper_figures
from videoloop.evaluation.analysis.schema import (
    Amount,
    Costs,
    Difference,
    Estimate,
    Failure,
    Group,
    Honesty,
    ModeSummary,
    Summary,
)
from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.sample import Dataset, Sample
from videoloop.outcome import Support

QuestionScores = Mapping[str, float]
"""By question id."""


def summarize(dataset: Dataset, outcomes: Sequence[Outcome], model: str) -> Summary:
    """`outcomes` holds one for every question, mode and repeat, whether or not it has an answer."""
    names = sorted(dict.fromkeys(outcome.mode for outcome in outcomes), key=lambda name: name != "full")
    runs: dict[str, list[Outcome]] = {name: [run for run in outcomes if run.mode == name] for name in names}
    modes = {name: _mode(dataset.samples, own) for name, own in runs.items()}
    main = modes[names[0]]
    return Summary(
        accuracy=main.accuracy.value if main.accuracy else None,
        total=len(dataset.samples),
        failed=main.failed,
        unfinished=main.unfinished,
        mode=names[0],
        model=model,
        benchmark=dataset.benchmark,
        split=dataset.split,
        videos=len({sample.video for sample in dataset.samples}),
        repeats=len({outcome.repeat for outcome in outcomes}),
        modes=modes,
        differences=_differences(_scored(dataset.samples), runs),
        paper=paper_figures(dataset, modes),
        seed=dataset.seed,
    )


def _mode(samples: Sequence[Sample], runs: Sequence[Outcome]) -> ModeSummary:
    scored = _scored(samples)
    right = _scores(runs, lambda run: bool(run.correct))
    gradable = {sample.id for sample in scored}
    # An answer that still waits for its grade is as wrong as none, and must not pass unnoticed.
    lost = [run for run in runs if not run.answered or (run.id in gradable and run.correct is None)]
    by_repeat = _by_repeat(scored, runs)
    return ModeSummary(
        accuracy=_estimate(scored, right) if scored else None,
        failed=len({run.id for run in lost if _failed(run)}),
        unfinished=len({run.id for run in lost if not _failed(run)}),
        failures=[Failure.model_validate(run, from_attributes=True) for run in runs if _failed(run)],
        by_repeat=by_repeat,
        repeat_deviation=statistics.stdev(by_repeat) if len(by_repeat) > 1 else None,
        by_tag={
            tag: {value: _estimate(group, right) for value, group in values.items()}
            for tag, values in measures.by_tag(scored).items()
        },
        by_difficulty={
            name: _estimate(group, right) for name, group in measures.by_difficulty(scored).items()
        },
        costs=_costs(runs),
        timeline=measures.frames_by_tenth(runs),
        citation_hits=_citation_hits(samples, runs),
        retrievability=_retrievability(scored, runs),
        honesty=_honesty(runs),
        by_support=_by_support(scored, runs) if any(run.support for run in runs) else {},
    )


def _by_support(scored: Sequence[Sample], runs: Sequence[Outcome]) -> dict[str, Estimate]:
    estimates = {}
    for support in (*get_args(Support), None):
        own = [run for run in runs if run.support == support and run.correct is not None]
        if right := _scores(own, lambda run: bool(run.correct)):
            estimates[support or "unchecked"] = _estimate([one for one in scored if one.id in right], right)
    return estimates


def _honesty(runs: Sequence[Outcome]) -> Honesty | None:
    def accuracy(found: bool) -> float | None:
        marks = [run.correct for run in runs if run.found is found and run.correct is not None]
        return statistics.fmean(marks) if marks else None

    counts = Counter(run.found for run in runs if run.found is not None)
    if not counts:
        return None
    return Honesty(
        found=counts[True],
        not_found=counts[False],
        accuracy_when_found=accuracy(True),
        accuracy_when_not_found=accuracy(False),
    )


def _failed(run: Outcome) -> bool:
    return run.status == "failed" or (run.answered and run.error is not None)


def _scored(samples: Iterable[Sample]) -> list[Sample]:
    return [sample for sample in samples if sample.answer is not None]


def _scores(runs: Sequence[Outcome], passes: Callable[[Outcome], bool]) -> QuestionScores:
    passed = Counter(run.id for run in runs if passes(run))
    return {question: passed[question] / tries for question, tries in Counter(run.id for run in runs).items()}


def _estimate(samples: Sequence[Sample], scores: QuestionScores) -> Estimate:
    return intervals.proportion(
        [scores[sample.id] for sample in samples], [sample.video for sample in samples]
    )


def _by_repeat(scored: Sequence[Sample], runs: Sequence[Outcome]) -> list[float]:
    right = Counter(run.repeat for run in runs if run.correct)
    return [right[repeat] / len(scored) for repeat in sorted({run.repeat for run in runs})] if scored else []


def _differences(scored: Sequence[Sample], runs: Mapping[str, Sequence[Outcome]]) -> list[Difference]:
    if not scored:
        return []
    right = {mode: _scores(own, lambda run: bool(run.correct)) for mode, own in runs.items()}
    return [
        Difference(
            mode=mode,
            baseline=baseline,
            accuracy=intervals.difference(
                [right[mode][sample.id] - right[baseline][sample.id] for sample in scored],
                [sample.video for sample in scored],
            ),
        )
        for mode, baseline in itertools.combinations(runs, 2)
    ]


def _costs(runs: Sequence[Outcome]) -> Costs:
    def amount(measure: Callable[[Outcome], float | None]) -> Amount:
        known = [(run, value) for run in runs if (value := measure(run)) is not None]
        if len(known) < len(runs):
            return Amount(mean=None, total=None)
        answered = [value for run, value in known if run.answered]
        return Amount(
            mean=round(statistics.fmean(answered), 8) if answered else None,
            total=round(math.fsum(value for _, value in known), 8),
        )

    return Costs(
        tokens=amount(lambda run: run.usage.tokens),
        dollars=amount(lambda run: run.usage.cost),
        seconds=amount(lambda run: run.usage.seconds),
        steps=amount(lambda run: run.steps),
        frames=amount(lambda run: len(run.frames)),
        judge_tokens=amount(lambda run: run.judging.input_tokens + run.judging.output_tokens),
        judge_dollars=amount(lambda run: run.judging.cost),
        estimated=any(run.usage.estimated or run.judging.estimated for run in runs),
    )


def _citation_hits(samples: Sequence[Sample], runs: Sequence[Outcome]) -> Estimate | None:
    located = [sample for sample in samples if sample.spans]
    if not located or runs[0].mode == "no-video":
        return None
    spans = {sample.id: sample.spans for sample in samples}
    return _estimate(located, _scores(runs, lambda run: measures.hits(run, spans[run.id])))


def _retrievability(scored: list[Sample], runs: Sequence[Outcome]) -> dict[Group, list[Estimate]]:
    def after(step: int) -> QuestionScores:
        # A run that has ended keeps its last verdict, so every step has the same questions.
        return _scores(runs, lambda run: any(run.retrievable[: step + 1][-1:]))

    steps = [after(step) for step in range(max(len(run.retrievable) for run in runs))]
    if not steps or not scored:
        return {}
    named: list[tuple[Group, list[Sample]]] = [("all", scored), *measures.by_difficulty(scored).items()]
    return {name: [_estimate(group, scores) for scores in steps] for name, group in named}
