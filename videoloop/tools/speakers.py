"""The `speaker` argument, which tools offer where the transcript has speakers."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from videoloop.media.cues import Speaker, labels_meant, listed
from videoloop.tools.base import ToolContext, ToolError
from videoloop.utils.text import excerpt

SpeakerLabel = Annotated[str | None, Field(description="Only this speaker's words. Give the label as shown.")]


def speakers_in(context: ToolContext) -> list[Speaker]:
    if context.transcript is None or not context.settings.has_extras:
        return []
    return context.transcript.speakers(context.progress)


def without_speakers(context: ToolContext) -> tuple[str, ...]:
    return () if speakers_in(context) else ("speaker",)


def chosen_labels(asked: str | None, context: ToolContext) -> list[str]:
    """Empty if nobody is asked for."""
    if asked is None:
        return []
    if not (speakers := speakers_in(context)):
        raise ToolError("This transcript does not say who speaks. Leave out speaker.")
    if not (labels := labels_meant(asked, speakers)):
        raise ToolError(f"No speaker has that label. The labels are: {listed(speakers)}.")
    return labels


def by(labels: Sequence[str]) -> str:
    return f" by {excerpt(' or '.join(labels), 100)}" if labels else ""
