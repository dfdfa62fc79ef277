"""act: run the chosen tool, once a person has approved if the settings say so, and file its result."""

from collections import Counter
from dataclasses import replace

from videoloop.memory.manifest import Record
from videoloop.memory.steps import ToolCall
from videoloop.models.factory import tools_for
from videoloop.nodes.approval import Refused, await_approval
from videoloop.nodes.context import NodeContext
from videoloop.state import FrameRef, RunState
from videoloop.tools.base import Observation, ToolContext, ToolError
from videoloop.utils.text import excerpt, one_line


def act(state: RunState, context: NodeContext) -> RunState:
    call, number = state.action, state.steps + 1
    assert call is not None
    tool_context = context.tool_context(number)
    try:
        observation = _run_tool(call, tool_context, state, context)
    except Refused as refusal:
        observation, state = refusal.observation(), refusal.remembered(state)
    except ToolError as reason:
        observation = failed(call, reason)

    for warning in (warnings := [one for one in observation.warnings if one not in state.warnings]):
        context.notify(warning)
    folder = tool_context.folder
    step = context.file_step(folder, call, observation)
    record = Record(
        step=number,
        tool=call.tool,
        summary=observation.summary,
        artifact=step.artifact,
        times=observation.times,
    )
    state = replace(
        state,
        steps=number,
        action=None,
        artifacts=[*state.artifacts, folder.name],
        manifest=state.manifest.with_record(record),
        window=context.window(step),
        own_coverage=state.own_coverage | observation.coverage,
        tools_used=dict(Counter(state.tools_used) + Counter([call.tool])),
        workspace=observation.workspace or state.workspace,
        warnings=[*state.warnings, *warnings] if warnings else state.warnings,
        telling_frames=[
            FrameRef(path=one.path, label=one.label, time=one.time) for one in observation.telling
        ],
    )
    return state.answered(observation.verdict) if observation.verdict else state


def failed(call: ToolCall, reason: ToolError) -> Observation:
    return Observation(str(reason), f"{call.tool} failed: {excerpt(one_line(str(reason)), 150)}")


def _run_tool(
    call: ToolCall, tool_context: ToolContext, state: RunState, context: NodeContext
) -> Observation:
    tool = tools_for(context.settings)[call.tool]
    action = tool.schema(thought=call.thought, meta=call.meta, **call.arguments)
    if not tool.is_offered(tool_context):  # The run has moved, or its settings have changed.
        raise ToolError(f"{tool.name} cannot be run on this machine.")
    if tool.approval:
        await_approval(tool.approval, tool.approval.pause(action, tool_context), state, context)
    return tool.run(action, tool_context)
