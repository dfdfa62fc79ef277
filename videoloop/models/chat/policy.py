"""The policy: the next actions, from the question, memory and the window."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from videoloop.memory.budget import ContextBudget
from videoloop.models.chat.client import Blocked, ChatClient, ImagesRefused, Prompt
from videoloop.models.chat.prompting import (
    Part,
    instructions,
    labelled,
    question_text,
    question_traits,
    tagged,
)
from videoloop.models.chat.replies import ask_for_calls
from videoloop.models.chat.tool_schemas import tool_schema, with_output
from videoloop.models.roles import PolicyInput, Turn
from videoloop.schema import Json
from videoloop.settings import Settings
from videoloop.tools import returns_speech
from videoloop.tools.analyze import ANALYZE
from videoloop.tools.answer import ANSWER
from videoloop.tools.base import Action, Tool
from videoloop.tools.execute import EXECUTE
from videoloop.tools.scan import SCAN
from videoloop.utils.text import plural, span

WITHHELD = "left out, because the provider blocked the request"
MOST_CALLS = 32
"""Of one reply. More are a model that has begun to repeat itself."""


@dataclass(frozen=True)
class ChatPolicy:
    client: ChatClient
    settings: Settings

    def decide(self, given: PolicyInput) -> Action:
        return self.turn(given).actions[0]

    def turn(self, given: PolicyInput) -> Turn:
        offered = given
        if self.client.is_blind and not self.settings.mode_spec.single_pass:
            given = replace(given, frames=[])
            if not self.settings.analyst_model:
                tools = [tool for tool in given.tools if tool not in (ANALYZE, SCAN)]
                given = replace(given, has_picture=False, tools=tools)
        *first_tries, last_try = self._ever_less(given)
        for shown in first_tries:
            with contextlib.suppress(Blocked, ImagesRefused):
                return self._turn(shown, offered)
        return self._turn(last_try, offered)

    def _turn(self, shown: PolicyInput, given: PolicyInput) -> Turn:
        actions = self._ask(shown)
        # An answer that comes with other calls was written before their results.
        others = {(one.tool, ascii(one.arguments())): one for one in actions if one.tool != ANSWER.name}
        had_frames, had_words = shown.frames == given.frames, shown.window == given.window
        return Turn(list(others.values())[:MOST_CALLS] or actions[:1], had_frames, had_words)

    def _ever_less(self, given: PolicyInput) -> Iterator[PolicyInput]:
        """What to show if the provider objects: no frames, and then no transcript either."""
        yield given
        if self.settings.mode_spec.single_pass:  # The answer would rest on nothing.
            return
        if given.frames:
            given = replace(given, frames=[], notice=f"{given.notice} Keyframes are {WITHHELD}.")
            yield given
        if given.transcript or any(returns_speech(step.tool) for step in given.window):
            withheld = {"observation": f"The words are {WITHHELD}. Try narrower ranges."}
            window = [
                step.model_copy(update=withheld) if returns_speech(step.tool) else step
                for step in given.window
            ]
            yield replace(given, window=window, transcript="")

    def _ask(self, given: PolicyInput) -> list[Action]:
        repeated = 0 if given.must_answer else len(_opening(given))
        parts, detail = self._parts(given), self.settings.detail or (None if given.footage else "high")
        several = self.settings.has_extras and not given.must_answer
        prompt = Prompt(self._instructions(given), parts, detail, self._offered(given), repeated, several)
        schemas: dict[str, type[Action]] = {tool.name: tool.schema for tool in given.tools}
        return ask_for_calls(self.client, prompt, schemas)

    def _instructions(self, given: PolicyInput) -> str:
        if self.settings.mode_spec.single_pass:
            return instructions(
                "one_pass", has_footage=given.footage is not None, has_picture=given.has_picture
            )
        # The advice on code is mostly about frames.
        advised = [tool for tool in given.tools if given.has_picture or tool is not EXECUTE]
        return instructions(
            "policy",
            has_extras=self.settings.has_extras,
            has_words=given.has_words,
            is_open=not given.question.options,
            has_check=self.settings.checks,
            has_briefing=self.settings.briefs,
            offered=tuple(tool.name for tool in given.tools),
            has_memory=self.settings.mode_spec.has_memory,
            has_picture=given.has_picture,
            has_schema=given.question.schema is not None,
            has_speakers=given.has_speakers,
            window=self.settings.window,
            guidance=tuple(tool.guidance for tool in advised if tool.guidance),
            **question_traits(given.question),
        )

    def _offered(self, given: PolicyInput) -> list[Json]:
        return [_schema_of(tool, given) for tool in given.tools]

    def _parts(self, given: PolicyInput) -> list[Part]:
        """Ordered from what changes least to what changes most, for providers' prefix caches."""
        question, window = given.question, given.window
        room = ContextBudget.of(self.settings).other_images - len(question.images)
        frames = labelled(given.frames[-room:] if room > 0 else [])
        frames += labelled([given.footage] if given.footage else [])
        memory = [*tagged("memory", given.memory.render() if given.memory else ""), *frames]
        steps = tagged("steps", "\n\n".join(step.render() for step in window))
        # The window only grows until it starts to slide; from then on memory is the steadier of the two.
        sliding = bool(window) and window[0].number > 1
        return [*_opening(given), *(memory + steps if sliding else steps + memory), _status(given)]


def _schema_of(tool: Tool[Any], given: PolicyInput) -> Json:
    arguments: type[Action] = tool.schema
    withheld = frozenset(given.withheld.get(tool.name, ()))
    offered = tool_schema(tool.name, arguments, withheld, "" if given.has_picture else tool.without_picture)
    schema = given.question.schema
    return with_output(offered, schema) if tool is ANSWER and schema else offered


def _opening(given: PolicyInput) -> list[Part]:
    """What every step's call starts with."""
    question = given.question
    return [*question_text(question), *labelled(question.images), *tagged("transcript", given.transcript)]


def _status(given: PolicyInput) -> str:
    length = f"The video is {span(given.duration)} long."
    if given.must_answer:
        return f"{length} {given.notice} Answer now, with what the evidence best supports."
    left = plural(given.max_steps - given.steps_taken - 1, "more step")
    step = f"This is step {given.steps_taken + 1} of {given.max_steps}; {left} can follow it."
    return f"{length} {step} {given.notice}".strip()
