"""What a run's page says when the run was a question of an evaluation."""

from dataclasses import dataclass

from videoloop.utils.text import Span


@dataclass(frozen=True)
class Grading:
    question_id: str
    correct: bool | None
    """None without an answer, or without a right answer to compare it with."""
    expected: str | None
    """The right letter or, without options, the right words."""
    spans: tuple[Span, ...]
    """Where the question's file says that the evidence is."""
    back: str
    """The question's row in the evaluation's page, as a relative URL."""
