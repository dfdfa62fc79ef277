"""Holding an action until a person has replied. The node then runs again, and pays for nothing twice."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from langgraph.types import interrupt

from videoloop.nodes.context import Context, NodeContext
from videoloop.state import RunState
from videoloop.steering import Pause, Reply
from videoloop.tools.base import Action, Approval, Observation, ToolContext
from videoloop.utils.files import write_atomically
from videoloop.utils.text import excerpt, one_line

HOW_TO_REPLY = 'Resume with "approve" or "refuse". Any other text is a hint, and refuses too.'


class Refused(Exception):
    """A person did not let the action go ahead."""

    def __init__(self, approval: Approval[Any], pause: Pause, hint: str | None) -> None:
        super().__init__(approval, pause, hint)
        self.approval = approval
        self.pause = pause
        self.hint = hint

    def observation(self) -> Observation:
        pause = self.pause
        advice = f"Their hint: {self.hint}" if self.hint else "They gave no reason. Try another way."
        subject = excerpt(one_line(pause.answer or pause.thought or pause.code or ""), 100)
        return Observation(
            text=f"The person who asked {self.approval.refusal}. {advice}",
            summary=f"{pause.before} refused by the person who asked: {subject}",
        )

    @property
    def hint_as_shown(self) -> str:
        return f"At step {self.pause.step}, refusing {self.approval.subject}: {self.hint}"

    def remembered(self, state: RunState) -> RunState:
        """What must outlast the window. Calls that were planned with the refused one are dropped."""
        state = replace(state, queued=[])
        if self.hint:
            hints, texts = [*state.hints, self.hint_as_shown], [*state.hint_texts, self.hint]
            state = replace(state, hints=hints, hint_texts=texts)
        if self.pause.code:
            state = replace(state, refused_code=[*state.refused_code, _digest(self.pause.code)])
        return state


def await_approval(
    approval: Approval[Any], action: Action, given: ToolContext, state: RunState, context: NodeContext
) -> None:
    """Returns if the action may go ahead. LangGraph runs the node again with the reply."""
    # A resume can turn pausing off, which must free neither a held action nor code that was refused.
    is_held = approval.wanted(context.settings) or _held(context).exists()
    if not (pause := approval.pause(action, given) if is_held or state.refused_code else None):
        return
    if not (is_held or (pause.code is not None and _digest(pause.code) in state.refused_code)):
        return
    reply = reply_to(pause, context)
    context.save_status()
    if not reply.approve:
        raise Refused(approval, pause, reply.hint)


def reply_to(pause: Pause, context: Context) -> Reply:
    """A reply that is there before its pause was shown is meant for something else, and is passed over.

    LangGraph keeps a parent graph's last reply, and offers it again when that graph is resumed. The first
    `interrupt` normally raises, and is skipped on the way back. If it returns instead, it has used up such a
    reply, and must do so on every later pass, since LangGraph pairs replies with calls by their order.
    """
    context.save_status(pause=pause)
    held, fields = _held(context), pause.model_dump(mode="json", exclude_none=True)
    shown = {"prompt": pause.prompt, **fields, "how_to_reply": HOW_TO_REPLY}
    is_new, had_stale_reply = not held.exists(), held.with_suffix(".stale")
    write_atomically(held, pause.model_dump_json(indent=1))
    if is_new or had_stale_reply.exists():
        interrupt(shown, response_schema=Reply)
        had_stale_reply.touch()
    return interrupt(shown, response_schema=Reply)


def _held(context: Context) -> Path:
    return context.run.path / "pauses" / f"{context.tracker.task}.json"


def _digest(code: str) -> str:
    return hashlib.sha256(code.strip().encode(errors="replace")).hexdigest()
