"""The run that a follow-up question builds on. It is only read, and not even locked."""

import os
from dataclasses import dataclass

from videoloop.errors import InputError
from videoloop.media.video.info import Video
from videoloop.memory.coverage import Coverage
from videoloop.memory.filesystem import Filesystem
from videoloop.memory.inheritance import PreviousRunFiles
from videoloop.outcome import Exchange
from videoloop.runs.library import Library
from videoloop.runs.store import Run, RunRecord, RunStatus
from videoloop.settings import Settings

SOURCE_OF_WORDS = {"language", "subtitle_track", "audio_track"}


@dataclass(frozen=True)
class Earlier:
    run: Run
    record: RunRecord
    status: RunStatus

    @classmethod
    def open(
        cls, run_id: str, settings: Settings, library: Library, reached: RunStatus | None = None
    ) -> "Earlier":
        """`reached` is where a thread's own branch got to, which need not be the run's latest."""
        run = library.access.permitted_run(run_id, library.home)
        record, status = run.record(), reached or run.status()
        if not settings.mode_spec.has_memory:
            raise InputError(f"A follow-up starts from memory, and {settings.mode} mode has none.")
        if not record.settings.mode_spec.has_memory:
            raise InputError(
                f"Run {run.id} was in {record.settings.mode} mode, which keeps no memory to follow up on."
            )
        if not status.steps:
            raise InputError(f"Run {run.id} has taken no step, so there is nothing to follow up on.")
        return cls(run, record, status)

    @property
    def filesystem(self) -> Filesystem:
        return self.run.filesystem(self.record, self.status.artifacts)

    @property
    def exchanges(self) -> list[Exchange]:
        record, result = self.record, self.status.result
        cited = (result.evidence or result.leads) if result else []
        last = Exchange(
            run_id=self.run.id,
            question=record.question,
            options=record.options,
            answer=result.answer if result else None,
            bounds=record.bounds,
            found=not result or result.found,
            evidence=cited if record.is_folder else [one.model_copy(update={"video": None}) for one in cited],
        )
        return [*record.earlier, last]

    def check_video(self, video: Video) -> None:
        if video.fingerprint != self.record.fingerprint:
            raise InputError(
                f"Run {self.run.id} was about a different video. A follow-up needs the same content."
            )

    def check_folder(self, asked: RunRecord) -> None:
        """A list may follow another list or a folder, if they have a video in common."""
        if not (asked.chosen or self.record.chosen):
            if os.path.realpath(self.record.video) != os.path.realpath(asked.video):
                raise InputError(f"Run {self.run.id} was not about this folder, so it cannot be followed.")
            return
        places = [(asked.video / name).resolve() for name in asked.chosen or ["."]]
        if not any(one.video.resolve().is_relative_to(path) for one in self.status.videos for path in places):
            raise InputError(f"Run {self.run.id} was not about these videos, so it cannot be followed.")

    def with_its_words(self, settings: Settings) -> Settings:
        """The language, tracks, glossary and speakers stay as they were, unless others are named."""
        unnamed = {name for name in (*SOURCE_OF_WORDS, "glossary") if not getattr(settings, name)}
        unnamed |= {"speakers"} - settings.model_fields_set  # False is a choice too.
        return settings.model_copy(update=self.record.settings.model_dump(include=unnamed))

    def hears_as(self, settings: Settings) -> bool:
        return all(getattr(settings, name) == getattr(self.record.settings, name) for name in SOURCE_OF_WORDS)

    def previous_files(self, same_words: bool) -> PreviousRunFiles:
        """Having read one transcript says nothing of another."""
        coverage = self.status.coverage if same_words else Coverage(frames=self.status.coverage.frames)
        return PreviousRunFiles(self.filesystem, len(self.exchanges), coverage)
