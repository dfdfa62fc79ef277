"""One record an action, with the oldest folded into summaries."""

from collections import Counter

from pydantic import BaseModel

from videoloop.utils.text import span

FOLD_AT = 30
FOLD_SIZE = 10


class Record(BaseModel):
    step: int
    tool: str
    summary: str
    artifact: str
    times: tuple[float, float] | None = None
    """The part of the video that the action touched."""

    def render(self) -> str:
        return f"Step {self.step}: {self.summary} -> {self.artifact}"


class Manifest(BaseModel):
    summaries: list[str] = []
    records: list[Record] = []

    def with_record(self, record: Record) -> "Manifest":
        records = [*self.records, record]
        if len(records) < FOLD_AT:
            return Manifest(summaries=self.summaries, records=records)
        return Manifest(summaries=[*self.summaries, _fold(records[:FOLD_SIZE])], records=records[FOLD_SIZE:])

    def render(self) -> str:
        return "\n".join([*self.summaries, *(record.render() for record in self.records)])


def _fold(records: list[Record]) -> str:
    """Code writes the summary: the detail stays searchable, so a model call would buy little."""
    tools = ", ".join(f"{count} {tool}" for tool, count in Counter(record.tool for record in records).items())
    places = ", ".join(dict.fromkeys(span(*map(round, record.times)) for record in records if record.times))
    return (
        f"Steps {records[0].step}-{records[-1].step}: {tools}{places and f' on {places}'}"
        f" -> {records[0].artifact} to {records[-1].artifact}"
    )
