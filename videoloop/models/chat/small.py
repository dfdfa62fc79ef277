"""The roles for a small local model: short instructions and few choices."""

import math
from collections.abc import Sequence
from dataclasses import replace

from videoloop.models.chat.analyst import ChatAnalyst
from videoloop.models.chat.client import Prompt
from videoloop.models.chat.orchestrator import EDIT, ChatOrchestrator, EditMemory
from videoloop.models.chat.policy import ChatPolicy
from videoloop.models.chat.prompting import instructions, question_text, question_traits, tagged
from videoloop.models.chat.replies import ask_for_call
from videoloop.models.chat.tool_schemas import function_tool
from videoloop.models.roles import OrchestratorInput, PolicyInput, Turn
from videoloop.schema import Json
from videoloop.tools.analyze import ANALYZE, MAX_FRAMES, Analyze
from videoloop.tools.answer import ANSWER, Answer
from videoloop.tools.base import Action, Image
from videoloop.tools.execute import EXECUTE
from videoloop.utils.text import option_letter

NOTES_A_STEP = 4
# Without a limit, a small model that starts to repeat itself goes on until it is cut off.
_LONGEST = {"thought": 400, "question": 300, "query": 100, "note": 200, "answer": 1000}
_MOST_CITATIONS = 12
_LOOK_ARGUMENTS = {"thought", "question", "start", "end", "detail"}
_NOTE: Json = {
    "op": {"enum": ["APPEND"]},
    "section": {"enum": ["evidence"]},
    "text": {"type": "string", "maxLength": 300},
    "start": {"type": "integer", "minimum": 0},
    "end": {"type": "integer", "minimum": 0},
}


class SmallPolicy(ChatPolicy):
    def turn(self, given: PolicyInput) -> Turn:
        """A call that it has made before is not made again. It chooses among the other tools instead."""
        withheld = {**given.withheld, ANALYZE.name: Analyze.model_fields.keys() - _LOOK_ARGUMENTS}
        turn = super().turn(replace(given, withheld=withheld))
        action = self._sized(turn.actions[0], given)
        made = [(step.tool, step.arguments) for step in given.window if step.tool != ANSWER.name]
        if (action.tool, action.arguments()) not in made:
            return replace(turn, actions=[action])
        others = [tool for tool in given.tools if tool.name != action.tool]
        return self.turn(replace(given, tools=others))

    def _sized(self, action: Action, given: PolicyInput) -> Action:
        if isinstance(action, Answer) and len(action.answer) == _LONGEST["answer"]:
            return action.model_copy(update={"answer": f"{action.answer}… (cut short)"})
        if not isinstance(action, Analyze):
            return action
        count = min(self.settings.max_images or MAX_FRAMES, action.count or MAX_FRAMES)
        # A small model often leaves out of its request what the analyst needs to know.
        question = f"{action.question}\nThis is to answer: {given.question.text}"
        return action.model_copy(
            update={"count": count, "detail": action.detail or "low", "question": question}
        )

    def _instructions(self, given: PolicyInput) -> str:
        if self.settings.mode_spec.single_pass:
            return super()._instructions(given)
        return instructions(
            "small_policy",
            has_picture=given.has_picture,
            has_words=given.has_words,
            has_schema=given.question.schema is not None,
            **question_traits(given.question),
        )

    def _offered(self, given: PolicyInput) -> list[Json]:
        """Code is left out, and so is an answer before anything has been seen or read."""
        is_early = not (given.window or given.question.earlier or given.must_answer)
        left_out = [EXECUTE, ANSWER] if is_early and (given.has_words or given.has_picture) else [EXECUTE]
        offered = super()._offered(replace(given, tools=[one for one in given.tools if one not in left_out]))
        return [_narrowed(tool["function"], given) for tool in offered]


def _narrowed(function: Json, given: PolicyInput) -> Json:
    parameters, description = _bounded(function["parameters"], given), function["description"]
    arguments = parameters["properties"]
    if function["name"] == ANALYZE.name:
        description = "Have an analyst look at a few frames, spread from start to end."
        parameters["required"] = ["thought", "question", "start", "end"]
    if function["name"] == ANSWER.name:
        parameters["required"] = ["thought", "answer", "evidence", "found"]
        arguments["evidence"]["maxItems"] = _MOST_CITATIONS
        # Told of letters where there are no options, it answers with one.
        arguments["answer"]["description"] = "The answer, as a sentence in the question's language."
        arguments["found"]["description"] = "true if what you found answers the question."
        if options := given.question.options:
            arguments["answer"] = {"enum": list(map(option_letter, range(len(options))))}
    return function_tool(function["name"], description, parameters)


def _bounded(schema: Json, given: PolicyInput, name: str = "") -> Json:
    """A copy. Times are whole seconds, since servers hold only integers to a range."""
    if name == "output":
        return schema
    if name in ("start", "end"):
        first, last = given.bounds
        return schema | {"type": "integer", "minimum": math.floor(first), "maximum": math.ceil(last)}
    bounded = schema | ({"minLength": 1, "maxLength": _LONGEST[name]} if name in _LONGEST else {})
    if "items" in schema:
        bounded["items"] = _bounded(schema["items"], given)
    if "properties" in schema:
        bounded["properties"] = {key: _bounded(one, given, key) for key, one in schema["properties"].items()}
    return bounded


class SmallAnalyst(ChatAnalyst):
    template = "small_analyst"


class SmallOrchestrator(ChatOrchestrator):
    def _converse(self, given: OrchestratorInput, frames: Sequence[Image]) -> Sequence[object]:
        """It only adds notes. When memory is full, the oldest are evicted."""
        if given.excess or given.rejected:
            return []
        note = {"type": "object", "properties": _NOTE, "required": list(_NOTE)}
        edits = {"type": "array", "items": note, "maxItems": NOTES_A_STEP}
        parameters = {"type": "object", "properties": {"edits": edits}, "required": ["edits"]}
        parts = [
            *question_text(given.question),
            *tagged("memory", given.memory.render()),
            *tagged("newest_step", given.step.render()),
        ]
        tools = [function_tool(name, "Add notes to the memory.", parameters) for name in EDIT]
        prompt = Prompt(instructions("small_orchestrator", notes=NOTES_A_STEP), parts, "low", tools)
        return ask_for_call(self.client, prompt, dict.fromkeys(EDIT, EditMemory)).edits
