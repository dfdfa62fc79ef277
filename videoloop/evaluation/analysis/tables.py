"""A summary as Markdown, and the outcomes as a spreadsheet."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from videoloop.evaluation.analysis.measures import hits
from videoloop.evaluation.analysis.schema import Summary
from videoloop.evaluation.analysis.sections import SummarySection, scope, sections, title
from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.sample import Dataset, Sample
from videoloop.report.markdown import escaped
from videoloop.utils.spreadsheets import CONTROL, csv_bytes
from videoloop.utils.text import one_line, span

WIDTH = 100
# One long cell must not pad every row of its table past the terminal's edge.
MAX_PADDED = 40


def markdown(summary: Summary) -> str:
    blocks = [f"# {escaped(title(summary))}", scope(summary)]
    for section in sections(summary).values():
        note = textwrap.fill(escaped(section.note), WIDTH, break_long_words=False, break_on_hyphens=False)
        blocks += [f"## {escaped(section.title)}", _table(section), note]
    return "\n\n".join(filter(None, blocks)) + "\n"


def outcomes_csv(dataset: Dataset, outcomes: Sequence[Outcome]) -> bytes:
    samples = {sample.id: sample for sample in dataset.samples}
    tags = list(dict.fromkeys(tag for sample in dataset.samples for tag in sample.all_tags))
    rows = [_row(samples[outcome.id], outcome, tags) for outcome in outcomes]
    return csv_bytes([rows[0], *(row.values() for row in rows)])


def printable(text: str) -> str:
    """On one line, and without the control characters that a terminal would obey."""
    return CONTROL.sub("�", one_line(text))


def _table(section: SummarySection) -> str:
    header, *rows = ([escaped(cell) for cell in row] for row in [section.header, *section.rows])
    widths = [min(MAX_PADDED, max(3, *map(cell_len, column))) for column in zip(header, *rows, strict=True)]
    rule = ["-" * (width - 1) + ("-" if at < section.labels else ":") for at, width in enumerate(widths)]

    def padded(at: int, cell: str) -> str:
        padding = " " * (widths[at] - cell_len(cell))
        return cell + padding if at < section.labels else padding + cell

    return "\n".join(
        f"| {' | '.join(padded(at, cell) for at, cell in enumerate(row))} |" for row in [header, rule, *rows]
    )


def _row(sample: Sample, outcome: Outcome, tags: Sequence[str]) -> dict[str, object]:
    cites = bool(sample.spans) and outcome.mode != "no-video"
    return {
        "id": outcome.id,
        "mode": outcome.mode,
        "repeat": outcome.repeat,
        "status": outcome.status,
        # As in the summary, a run without an answer is wrong: the column's mean is the accuracy.
        "correct": None if sample.answer is None else int(bool(outcome.correct)),
        "choice": outcome.choice,
        "answer": outcome.answer,
        "expected": sample.answer,
        "question": sample.question,
        "video": str(sample.video),
        "evidence": ", ".join(span(evidence.start, evidence.end) for evidence in outcome.evidence),
        "citation_hit": int(hits(outcome, sample.spans)) if cites else None,
        "steps": outcome.steps,
        "frames": len(outcome.frames),
        "tokens": outcome.usage.tokens,
        "dollars": outcome.usage.cost,
        "seconds": outcome.usage.seconds,
        "run_id": outcome.run_id,
        "error": outcome.error,
        "difficulty": sample.difficulty,
        "found": None if outcome.found is None else int(outcome.found),
        **{f"tag:{tag}": "; ".join(sample.all_tags.get(tag, ())) for tag in tags},
    }
