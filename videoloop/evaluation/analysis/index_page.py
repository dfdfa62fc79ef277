"""One offline page for a whole evaluation, which leads to each run's report."""

import base64
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, cast

import jinja2

from videoloop.evaluation.analysis.schema import Summary
from videoloop.evaluation.analysis.sections import failure_rows, percent, scope, sections, title
from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.sample import Dataset, Sample, slug
from videoloop.report.templating import TEMPLATES

QuestionVerdict = Literal["right", "wrong", "unscored", "failed", "unfinished"]

_TEMPLATES = TEMPLATES.overlay(
    loader=jinja2.ChoiceLoader([jinja2.PackageLoader(__package__), cast(jinja2.BaseLoader, TEMPLATES.loader)])
)


@dataclass(frozen=True)
class Attempt:
    verdict: QuestionVerdict
    answer: str
    report: str | None


@dataclass(frozen=True)
class QuestionRow:
    sample: Sample
    attempts: dict[str, list[Attempt]]
    """By mode, one for each repeat."""
    main_mode: str

    @property
    def filters(self) -> list[str]:
        """Those under which the row stays on the page."""
        verdicts = {attempt.verdict for own in self.attempts.values() for attempt in own}
        scores = {sum(attempt.verdict == "right" for attempt in own) for own in self.attempts.values()}
        kept = {
            "wrong": any(attempt.verdict == "wrong" for attempt in self.attempts[self.main_mode]),
            "disputed": len(scores) > 1,
            "unanswered": bool(verdicts & {"failed", "unfinished"}),
        }
        return [name for name, keep in kept.items() if keep]


def index_html(
    summary: Summary,
    dataset: Dataset,
    outcomes: Sequence[Outcome],
    plots: dict[str, bytes],
    reports: Mapping[str, str],
) -> str:
    """`plots` holds PNG files by the names that `figures` gives; `reports` holds relative URLs by run id."""
    attempts: dict[str, dict[str, list[Attempt]]] = defaultdict(lambda: defaultdict(list))
    for outcome in sorted(outcomes, key=lambda outcome: outcome.repeat):
        attempts[outcome.id][outcome.mode].append(_attempt(outcome, reports))
    rows = [QuestionRow(sample, attempts[sample.id], summary.mode) for sample in dataset.samples]
    return _TEMPLATES.get_template("evaluation.html").render(
        summary=summary,
        title=title(summary),
        scope=scope(summary),
        warnings=dataset.warnings,
        sections=sections(summary),
        plots={name: base64.b64encode(png).decode() for name, png in plots.items()},
        rows=rows,
        has_reports=bool(reports),
        counts=Counter(name for row in rows for name in row.filters),
        failures=failure_rows(summary),
        percent=percent,
        slug=slug,
    )


def _attempt(outcome: Outcome, reports: Mapping[str, str]) -> Attempt:
    verdict: QuestionVerdict
    if not outcome.answered:
        verdict = "failed" if outcome.status == "failed" else "unfinished"
    else:
        verdict = "unscored" if outcome.correct is None else "right" if outcome.correct else "wrong"
    return Attempt(verdict, outcome.choice or outcome.answer or verdict, reports.get(outcome.run_id or ""))
