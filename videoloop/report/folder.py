"""The moments that a folder's run cites, each drawn from the run of its own video."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from videoloop.errors import VideoLoopError
from videoloop.media.cues import Cue
from videoloop.report.moments import CitedMoment, moments
from videoloop.report.source import ReportSource
from videoloop.result import Evidence
from videoloop.utils.threads import cached_property


@dataclass(frozen=True)
class FolderView:
    source: ReportSource
    """The folder's run. Its record's `video` is where the folder is now."""

    def name(self, video: Path | None) -> str:
        """Its path inside the folder."""
        return os.path.relpath(video, self._stored_folder) if video else ""

    def moments(self, evidence: list[Evidence]) -> list[CitedMoment]:
        return [replace(self._moment(cited), number=number) for number, cited in enumerate(evidence, 1)]

    def _moment(self, cited: Evidence) -> CitedMoment:
        for video, source in self._runs:
            own = (result.evidence or result.leads) if (result := source.status.result) else []
            if video == cited.video and any((one.start, one.end) == (cited.start, cited.end) for one in own):
                return moments(source, [cited])[0]
        return _WithoutItsRun(self.source, 0, cited, cited.start, None)

    @cached_property
    def _stored_folder(self) -> Path:
        return self.source.run.record().video

    @cached_property
    def _runs(self) -> list[tuple[Path, ReportSource]]:
        """A run may have been removed or damaged since, and its video moved or changed."""
        home, runs = self.source.home, []
        for outcome in self.source.status.videos:
            places = (self.source.record.video / self.name(outcome.video), None)
            for place in places if outcome.run_id and outcome.status in ("found", "not_found") else ():
                with suppress(VideoLoopError, OSError):
                    runs.append(
                        (outcome.video, ReportSource.open(home.run(str(outcome.run_id)), home, place))
                    )
                    break
        return runs


class _WithoutItsRun(CitedMoment):
    @cached_property
    def words(self) -> list[Cue]:
        return []
