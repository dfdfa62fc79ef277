"""What an evaluation measures."""

from pydantic import BaseModel, ConfigDict

from videoloop.evaluation.outcome import Variant
from videoloop.settings import Settings, Spec


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    settings: Settings
    modes: list[Variant]
    repeats: int = 1
    judge: Spec | None = None
    grader: Spec | None = None
