"""An evaluation's judges: one answers from a frozen context, and one grades an open answer."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from videoloop.models.chat.client import ChatClient, Prompt
from videoloop.models.chat.prompting import instructions, labelled, question_text, tagged
from videoloop.models.chat.replies import ask_for_call
from videoloop.models.roles import PolicyInput
from videoloop.tools.answer import Answer
from videoloop.tools.base import Action


class Grade(BaseModel):
    """Say whether the given answer is right."""

    reason: str = Field("", description="One sentence.")
    correct: bool


@dataclass(frozen=True)
class ChatJudge:
    client: ChatClient

    def decide(self, given: PolicyInput) -> Action:
        parts = [
            *question_text(given.question),
            *labelled(given.question.images),
            *tagged("transcript", given.transcript),
            *tagged("steps", "\n\n".join(step.render() for step in given.window)),
            *tagged("memory", given.memory.render() if given.memory else ""),
        ]
        return ask_for_call(self.client, Prompt(instructions("blind"), parts, "high"), {Answer.tool: Answer})

    def grade(self, question: str, expected: str, given: str) -> bool:
        parts = [*tagged("question", question), *tagged("reference", expected), *tagged("given", given)]
        prompt = Prompt(instructions("grader"), parts, "low")
        return ask_for_call(self.client, prompt, {"grade": Grade}).correct
