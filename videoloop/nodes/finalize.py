"""finalize: force an answer if there is none yet, and write the result."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from videoloop.errors import VideoLoopError
from videoloop.memory.steps import TranscriptPage
from videoloop.models.chat.client import OverQuota
from videoloop.models.roles import PolicyInput
from videoloop.nodes.context import NodeContext
from videoloop.nodes.observe import policy_input
from videoloop.outcome import Range
from videoloop.runs.sources import stored_subtitles
from videoloop.settings import Settings
from videoloop.state import RunState
from videoloop.tools.answer import ANSWER, Answer, answer
from videoloop.tools.base import Observation, ToolContext, ToolError
from videoloop.tools.execute import delivered
from videoloop.tools.overview import overview

FORCED_ATTEMPTS = 3
NOT_HELD = "A forced answer is not held for approval."

Valid = TypeVar("Valid")


def finalize(state: RunState, context: NodeContext) -> RunState:
    if not state.status and context.settings.mode_spec.single_pass:
        state = _within_quota(state, context)
    elif not state.status:
        state = _forced(state, _last_word(state, context), context.tool_context(state.steps + 1), context)
        state = replace(state, status="forced")
        if context.settings.pause_before_answer:  # No step is left in which to act on a refusal.
            state = replace(state, warnings=[*state.warnings, NOT_HELD])

    given = replace(context.tool_context(0), coverage=state.all_coverage)
    state = replace(
        state,
        files=list(map(str, delivered(given.workspace, context.filesystem))),
        unread=[Range(start=start, end=end) for start, end in given.unread()],
        coverage=context.receipt(*state.own_coverage.frames),
        asked_range=Range(start=context.bounds[0], end=context.bounds[1]),
        usage=context.tracker.usage,
        run_id=context.run.id,
        run_dir=str(context.run.path),
    )
    result = state.result
    assert result is not None
    context.file_result(result)
    context.save_status(result=result, coverage=given.coverage, artifacts=state.artifacts)
    return state


def _last_word(state: RunState, context: NodeContext) -> PolicyInput:
    return replace(policy_input(state, context), tools=[ANSWER], notice=state.limit_reached or "")


def _within_quota(state: RunState, context: NodeContext) -> RunState:
    """Only a refusal tells how much video the key may send at once."""
    try:
        return _single_pass(state, context, context.settings)
    except OverQuota as refusal:
        if not context.settings.native_video or refusal.room <= 0:
            raise
        fitted = context.settings.model_copy(update={"context_tokens": refusal.room})
    return _single_pass(state, context, fitted)


def _single_pass(state: RunState, context: NodeContext, settings: Settings) -> RunState:
    tool_context = replace(context.tool_context(0), settings=settings)
    has_subtitles = stored_subtitles(context.record, context.filesystem) is not None
    frames, coverage, warnings, words, footage = overview(tool_context, has_subtitles)
    for warning in warnings:
        context.notify(warning)
    shown = replace(_last_word(state, context), frames=frames, footage=footage)
    if words and isinstance(words.data, TranscriptPage):
        shown = replace(shown, transcript=words.text, cues=words.data.cues)
    state = replace(
        state,
        artifacts=[*state.artifacts, tool_context.folder.name],
        own_coverage=coverage,
        warnings=[*state.warnings, *warnings],
    )
    seen = replace(tool_context, coverage=coverage, receipt=lambda: context.receipt(*coverage.frames))
    return _forced(state, shown, seen, context)


def _forced(state: RunState, last_word: PolicyInput, given: ToolContext, context: NodeContext) -> RunState:
    def attempt(notice: str) -> Observation:
        action = context.roles.policy.decide(replace(last_word, notice=notice))
        assert isinstance(action, Answer)
        return answer(action, given, is_last=True)

    accepted = first_valid_answer(attempt, last_word.notice)
    assert accepted.verdict is not None
    return replace(state.answered(accepted.verdict), warnings=[*state.warnings, *accepted.warnings])


def first_valid_answer(attempt: Callable[[str], Valid], notice: str) -> Valid:
    """Each attempt is given the notice, and why the last one was refused.

    An answer is never invented: without a valid one the run fails, and can be resumed.
    """
    refusal = ""
    for _ in range(FORCED_ATTEMPTS):
        try:
            return attempt(f"{notice} {refusal}".strip())
        except ToolError as reason:
            refusal = str(reason)
    raise VideoLoopError(f"The model gave no valid answer in {FORCED_ATTEMPTS} attempts. {refusal}")
