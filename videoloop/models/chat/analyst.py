"""The analyst: a report on some frames or on a clip, or the sightings in a scan's sheets."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from pydantic import ConfigDict, Field

from videoloop.control import Control
from videoloop.media.transcript import write_cues
from videoloop.memory.budget import ContextBudget
from videoloop.models.chat.client import Blocked, ChatClient, Prompt
from videoloop.models.chat.prompting import Part, instructions, labelled, tagged
from videoloop.models.chat.replies import NoUsableReply, ask_for_call, ask_for_text
from videoloop.tools.base import MAX_TELLING_FRAMES, Analysis, AnalystInput, Arguments, Footage, Image
from videoloop.tools.sweep import Hit, Report

# Gemini takes 20 MB a request, and base64 adds a third.
MAX_BATCH_BYTES = 13_000_000
CALLS_AT_ONCE = 8
_TELLING = re.compile(r"[*_`]*telling frames?[*_`]*:(.*)", re.IGNORECASE | re.DOTALL)


class Sightings(Arguments):
    """Report where the sheets show it."""

    model_config = ConfigDict(extra="forbid")  # Hits under another name must not pass for none.

    hits: list[Hit] = Field([])


@dataclass(frozen=True)
class ChatAnalyst:
    client: ChatClient
    budget: ContextBudget
    template: ClassVar[str] = "analyst"

    def describe(self, given: AnalystInput) -> Analysis:
        if given.clip:
            return self._watch(given, given.clip)
        batches = list(self._batches(given))
        reports = [self._report(given, batch) for batch in batches]
        if len(reports) == 1:
            return reports[0]
        texts = [
            f"{batch[0].label} to {batch[-1].label}: {report.text}"
            for batch, report in zip(batches, reports, strict=True)
        ]
        best_first = itertools.chain(*itertools.zip_longest(*(report.telling for report in reports)))
        unseen = [frame for report in reports for frame in report.unseen]
        return Analysis("\n\n".join(texts), list(filter(None, best_first))[:MAX_TELLING_FRAMES], unseen)

    @property
    def calls_at_once(self) -> int:
        """A local server would queue the others, and their wait would count towards the timeout."""
        return 1 if self.client.served else CALLS_AT_ONCE

    def scan(
        self, query: str, sheets: Sequence[Image], question_images: Sequence[Image], control: Control
    ) -> Report:
        parts = [*labelled(question_images), *tagged("request", query), *labelled(sheets)]
        client, prompt = replace(self.client, control=control), Prompt(instructions("scan"), parts, "high")
        try:
            return Report(hits=ask_for_call(client, prompt, {"sightings": Sightings}).hits)
        except (Blocked, NoUsableReply) as reason:
            return Report(failure=str(reason))

    def _batches(self, given: AnalystInput) -> Iterator[list[Image]]:
        """No frame is dropped to fit a server's limit."""
        room = self.budget.look_images - len(given.question_images)
        batch: list[Image] = []
        for frame in given.frames:
            size = sum(len(image.jpeg) for image in (*given.question_images, *batch, frame))
            if batch and (len(batch) >= room or size > MAX_BATCH_BYTES):
                yield batch
                batch = []
            batch.append(frame)
        yield batch

    def _report(self, given: AnalystInput, frames: Sequence[Image]) -> Analysis:
        prompt = Prompt(
            instructions(self.template, telling=MAX_TELLING_FRAMES), _parts(given, frames), given.detail
        )
        try:
            report = ask_for_text(self.client, prompt)
        except (Blocked, NoUsableReply) as reason:
            return Analysis(f"These frames were not seen. {reason} Try fewer or other frames.", unseen=frames)
        return Analysis(report, _telling(report, frames))

    def _watch(self, given: AnalystInput, clip: Footage) -> Analysis:
        system = instructions("clip", telling=MAX_TELLING_FRAMES, has_picture=clip.fps is not None)
        try:
            report = ask_for_text(self.client, Prompt(system, _parts(given, [clip]), given.detail))
        except (Blocked, NoUsableReply) as reason:
            return Analysis(f"This clip was not played. {reason} Try another range.")
        lines = _TELLING.findall(report)
        times = _numbers(lines[-1]) if lines else [round((clip.start + clip.end) / 2, 2)]
        inside = dict.fromkeys(time for time in times if clip.start <= time <= clip.end)
        return Analysis(report, telling_times=list(inside)[:MAX_TELLING_FRAMES])


def _parts(given: AnalystInput, shown: Sequence[Image | Footage]) -> list[Part]:
    speech, request = tagged("speech", write_cues(given.speech)), tagged("request", given.question)
    return [*labelled(given.question_images), *speech, *labelled(shown), *request]


def _numbers(line: str) -> list[float]:
    return list(map(float, re.findall(r"\d+(?:\.\d+)?", line)))


def _telling(report: str, frames: Sequence[Image]) -> list[Image]:
    """The frames that the report's last line names, or the middle one if it has no such line."""
    lines = _TELLING.findall(report)
    if not lines:
        return [frames[len(frames) // 2]]
    timed = [(frame.time, frame) for frame in frames if frame.time is not None]
    named = []
    for time in _numbers(lines[-1]) if timed else []:
        distance, place = min((abs(shown - time), place) for place, (shown, _) in enumerate(timed))
        named += [timed[place][1]] if distance < 1 else []
    named += [frame for frame in frames if frame.time is None and frame.label in lines[-1]]
    return list(dict.fromkeys(named))[:MAX_TELLING_FRAMES]
