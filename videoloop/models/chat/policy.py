"""The policy: one action from the question, memory and the window."""

from dataclasses import dataclass, replace

from videoloop.models.actions import ACTIONS, Action
from videoloop.models.chat.prompting import Part, instructions, labelled, question_text, tagged
from videoloop.models.chat.replies import ask_for_call
from videoloop.models.chat.transport import Blocked, Prompt, Transport
from videoloop.models.roles import Situation
from videoloop.settings import Settings
from videoloop.sizes import Sizes
from videoloop.text import plural, span


@dataclass(frozen=True)
class ChatPolicy:
    transport: Transport
    settings: Settings

    def decide(self, situation: Situation) -> Action:
        try:
            return self._ask(situation)
        except Blocked:
            if not situation.frames:
                raise
        notice = f"{situation.notice} The provider blocked the frames, so they are left out.".strip()
        return self._ask(replace(situation, frames=[], notice=notice))

    def _ask(self, situation: Situation) -> Action:
        prompt = Prompt(self._instructions(situation), self._parts(situation), self.settings.detail or "high")
        return ask_for_call(self.transport, prompt, {tool: ACTIONS[tool] for tool in situation.tools})

    def _instructions(self, situation: Situation) -> str:
        if self.settings.mode == "native":
            return instructions("one_pass")
        can_execute = "execute" in situation.tools
        return instructions(
            "policy", mode=self.settings.mode, window=self.settings.window, can_execute=can_execute
        )

    def _parts(self, situation: Situation) -> list[Part]:
        """Ordered from what changes least to what changes most, for providers' prefix caches."""
        question, window = situation.question, situation.window
        room = Sizes.of(self.settings).other_images - len(question.images)
        frames = labelled(situation.frames[-room:] if room > 0 else [])
        memory = [*tagged("memory", situation.memory.render() if situation.memory else ""), *frames]
        steps = tagged("steps", "\n\n".join(step.render() for step in window))
        # The window only grows until it starts to slide; from then on memory is the steadier of the two.
        sliding = bool(window) and window[0].number > 1
        return [
            *question_text(question),
            *labelled(question.images),
            *tagged("transcript", situation.transcript),
            *(memory + steps if sliding else steps + memory),
            _status(situation),
        ]


def _status(situation: Situation) -> str:
    length = f"The video is {span(situation.duration)} long."
    if list(situation.tools) == ["answer"]:
        return f"{length} {situation.notice} Answer now, with what the evidence best supports."
    left = plural(situation.max_steps - situation.steps_taken - 1, "more step")
    step = f"This is step {situation.steps_taken + 1} of {situation.max_steps}; {left} can follow it."
    return f"{length} {step} {situation.notice}".strip()
