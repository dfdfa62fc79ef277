"""The fields of summary.json, which are public. docs/guides/evaluation.md gives each one's method."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Quartile = Literal["easiest", "easier", "harder", "hardest"]
Group = Literal["all"] | Quartile


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Estimate(Frozen):
    """A fraction of some questions, with its 95% interval."""

    value: float
    low: float
    high: float
    standard_error: float | None
    """None for a single question."""
    questions: int
    videos: int


class Amount(Frozen):
    mean: float | None
    """Over the runs that gave an answer. None if there are none, or a price is unknown."""
    total: float | None
    """Over all runs. None if a price is unknown."""


class Costs(Frozen):
    tokens: Amount
    dollars: Amount
    seconds: Amount
    steps: Amount
    frames: Amount
    judge_tokens: Amount
    judge_dollars: Amount
    estimated: bool
    """Whether some tokens were counted here, because the server reported none."""


class Failure(Frozen):
    id: str
    repeat: int
    run_id: str | None
    error: str | None
    answered: bool
    """Whether the failure came after the answer, as when a judge could not be reached."""


class Honesty(Frozen):
    """How often runs found no answer, and whether they had reason to."""

    found: int
    not_found: int
    accuracy_when_found: float | None
    """None where no such answer could be scored."""
    accuracy_when_not_found: float | None
    """Of the best guesses. Near chance, the runs owned up rightly."""


class ModeSummary(Frozen):
    accuracy: Estimate | None
    """None where no question has a right answer."""
    failed: int
    unfinished: int
    failures: list[Failure]
    by_repeat: list[float]
    repeat_deviation: float | None
    by_tag: dict[str, dict[str, Estimate]]
    by_difficulty: dict[Quartile, Estimate]
    costs: Costs
    timeline: list[float]
    """The share of frames in each tenth of the video. Empty without frames."""
    citation_hits: Estimate | None
    retrievability: dict[Group, list[Estimate]]
    """The blind judge's accuracy after 0, 1, 2… steps."""
    honesty: Honesty | None = None
    by_support: dict[str, Estimate] = {}
    """The accuracy of answers, by what the check said of them. Empty if it said nothing."""


class Difference(Frozen):
    """The accuracy of `mode` minus that of `baseline`, question by question."""

    mode: str
    baseline: str
    accuracy: Estimate


class PaperFigure(Frozen):
    """A figure that the paper reports for its own model. Never a measurement of ours."""

    model: str
    mode: str
    measure: Literal["accuracy", "tokens", "hardest_accuracy", "hardest_retrievability"]
    value: float


class Summary(Frozen):
    accuracy: float | None
    total: int
    failed: int
    """Questions with a failed repeat. This, `accuracy` and `unfinished` are those of `mode`."""
    unfinished: int
    mode: str
    model: str
    benchmark: str | None
    split: str | None
    videos: int
    repeats: int
    modes: dict[str, ModeSummary]
    differences: list[Difference]
    paper: list[PaperFigure]
    seed: int | None = None
    """Set when the questions are a random sample."""
