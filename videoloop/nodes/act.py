"""act: run the chosen tool, once a person has approved if the settings say so, and file its result."""

import json
from collections import Counter
from dataclasses import replace

from videoloop.memory.filesystem import ACTION, OBSERVATION, Folder
from videoloop.memory.manifest import Manifest, Record
from videoloop.memory.steps import Step
from videoloop.models.actions import ACTIONS, Action, Analyze, Answer, Execute, Transcribe
from videoloop.nodes.approval import Refused, await_approval
from videoloop.nodes.context import NodeContext
from videoloop.sandbox import SandboxUnavailable
from videoloop.state import State
from videoloop.steering import Pause
from videoloop.tools.analyze import analyze
from videoloop.tools.answer import answer, check_groundwork
from videoloop.tools.base import Observation, ToolError
from videoloop.tools.execute import execute
from videoloop.tools.transcribe import transcribe
from videoloop.utils.text import excerpt, one_line


def act(state: State, context: NodeContext) -> State:
    chosen = state["action"]
    assert chosen is not None
    action = ACTIONS[chosen["tool"]](thought=chosen["thought"], **chosen["arguments"])
    number = state["steps"] + 1
    folder = context.filesystem.new_folder("steps", number)
    update = State()
    try:
        observation = _run_tool(action, number, state, context, folder)
    except Refused as refusal:
        observation, update = refusal.observation(), refusal.remembered(state)
    except ToolError as reason:
        observation = Observation(str(reason), f"{action.tool} failed: {excerpt(one_line(str(reason)), 150)}")

    taken = {**chosen, "summary": observation.summary, "coverage": observation.coverage.model_dump()}
    folder.write(ACTION, json.dumps(taken, ensure_ascii=False, indent=1))
    artifact = folder.write(OBSERVATION, observation.text)
    step = Step(number=number, observation=observation.text, artifact=artifact, **chosen)
    record = Record(
        step=number, tool=action.tool, summary=observation.summary, artifact=artifact, times=observation.times
    )
    update |= State(
        steps=number,
        action=None,
        artifacts=[*state["artifacts"], folder.name],
        manifest=Manifest(**state["manifest"]).with_record(record).model_dump(mode="json"),
        window=[step.model_dump() for step in context.window(step)],
        coverage=(context.own_coverage | observation.coverage).model_dump(mode="json"),
        tools_used=dict(Counter(state["tools_used"]) + Counter([action.tool])),
        workspace=observation.workspace or state["workspace"],
        telling_frames=[
            {"path": image.path, "label": image.label, "time": image.time} for image in observation.telling
        ],
    )
    if verdict := observation.verdict:
        update |= State(status="answered", answer=verdict.answer, choice=verdict.choice)
        update["evidence"] = [cited.model_dump() for cited in verdict.evidence]
    return update


def _run_tool(action: Action, number: int, state: State, context: NodeContext, folder: Folder) -> Observation:
    tool_context = context.tool_context(folder)
    match action:
        case Analyze():
            # Distinct sampling avoids frames already seen, but earlier questions looked for other things.
            coverage = tool_context.coverage.model_copy(update={"frames": context.own_coverage.frames})
            return analyze(action, replace(tool_context, coverage=coverage), context.roles.analyst)
        case Transcribe():
            return transcribe(action, tool_context)
        case Execute():
            if isinstance(context.sandbox, SandboxUnavailable):
                raise ToolError("Code cannot be run on this machine.")
            pause = Pause(before="execute", step=number, thought=action.thought, code=action.code)
            await_approval(pause, state, context)
            return execute(action, tool_context, context.sandbox)
        case Answer():
            if context.settings.require_groundwork:
                check_groundwork(Counter(state["tools_used"]), tool_context)
            accepted = answer(action, tool_context)
            pause = Pause(before="answer", step=number, thought=action.thought, **vars(accepted.verdict))
            await_approval(pause, state, context)
            return accepted
