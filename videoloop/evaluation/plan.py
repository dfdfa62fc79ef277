"""What an evaluation measures, and the tasks that it is divided into: one question in one mode each."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from videoloop.evaluation.folder import EvaluationFolder
from videoloop.evaluation.ledger import Ledger
from videoloop.evaluation.outcome import Variant
from videoloop.evaluation.sample import Benchmark, Sample, slug
from videoloop.media.video.cache import fingerprint
from videoloop.models.providers import Servers
from videoloop.modes import MODES, SWITCHED_OFF
from videoloop.runs.store import Run
from videoloop.settings import Settings, Spec


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    settings: Settings
    modes: list[Variant]
    repeats: int = 1
    judge: Spec | None = None
    grader: Spec | None = None


@dataclass(frozen=True)
class Batch:
    """What all tasks share. It crosses a cluster's network, so it holds no key."""

    folder: EvaluationFolder
    plan: Plan
    benchmark: Benchmark | None
    ledger: Ledger
    base_url: str | None
    servers: Servers
    judge_servers: Servers
    allow_unsandboxed: bool
    reports: bool


@dataclass(frozen=True)
class Task:
    """The unit that a worker is sent."""

    batch: Batch
    sample: Sample
    mode: Variant
    repeat: int

    @property
    def name(self) -> str:
        """The same on every attempt, so a task finds its earlier work."""
        return f"{slug(self.sample.id)}-{self.mode}-{self.repeat}"

    @property
    def run(self) -> Run:
        return self.batch.folder.run(self.name)

    @property
    def record_path(self) -> Path:
        return self.batch.folder.path / "marks" / f"{self.name}.json"

    @property
    def report_path(self) -> Path:
        return self.batch.folder.path / "reports" / f"{self.name}.html"

    @property
    def settings(self) -> Settings:
        """Of its run."""
        settings = self.batch.plan.settings
        if switch := SWITCHED_OFF.get(self.mode):
            return settings.model_copy(update={"mode": "full", "native_video": False, switch: False})
        attaches = settings.native_video and MODES[self.mode].single_pass
        return settings.model_copy(update={"mode": self.mode, "native_video": attaches})

    def video_was_replaced(self) -> bool:
        """Whether the question's video is no longer the one that its run began on."""
        video, cache = self.sample.video, self.batch.folder.cache
        return video.is_file() and fingerprint(video, cache) != self.run.record().fingerprint

    @property
    def needs_judge(self) -> bool:
        """A single pass has no steps at which to freeze its context."""
        has_steps = self.mode != "no-video" and not self.settings.mode_spec.single_pass
        return bool(self.batch.plan.judge) and has_steps and self.sample.answer is not None

    @property
    def needs_grader(self) -> bool:
        return bool(self.batch.plan.grader) and not self.sample.options and self.sample.answer is not None
