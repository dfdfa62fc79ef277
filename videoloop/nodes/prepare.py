"""prepare: give a new run its first state, which is fresh or inherited, and its briefing."""

from dataclasses import replace

from videoloop.memory.bookkeeping import list_speakers, update_system_entries
from videoloop.memory.document import evict
from videoloop.memory.steps import BRIEFING, ToolCall
from videoloop.models.limits import can_see, model_warnings
from videoloop.nodes.act import filed
from videoloop.nodes.context import NodeContext
from videoloop.runs.store import Run, RunRecord
from videoloop.sandbox import SandboxUnavailable
from videoloop.state import FrameRef, RunState
from videoloop.tools.briefing import briefing
from videoloop.tools.search import index_warnings
from videoloop.tools.transcribe import speakers_in
from videoloop.utils.text import LATEST_TIME, clock, clock_span, span


def initial_state(run: Run) -> RunState:
    record = run.record()
    state = RunState(run.id, str(run.path), str(record.video), record.settings, asked=record.question)
    if not record.earlier:
        return state
    inheritance = run.filesystem(record, []).read_inheritance()
    return replace(
        state,
        memory=inheritance.memory,
        artifacts=[*state.artifacts, *inheritance.folders],
        inherited_coverage=inheritance.coverage,
        workspace=inheritance.workspace,
    )


def prepare(state: RunState, context: NodeContext) -> RunState:
    if context.settings.briefs:
        state = _briefed(state, context)
    memory = update_system_entries(
        state.memory, context.video, context.bounds, context.words_source, state.all_coverage
    )
    memory = list_speakers(memory, speakers_in(context.tool_context(0)))
    kept = evict(memory, context.budget.memory_tokens)
    if context.record.earlier:
        folder = context.filesystem.new_folder("memory", 0)
        folder.write_memory(
            kept, [*context.filesystem.read_inheritance().left_open, *memory.lacking_in(kept)]
        )
        state = replace(state, artifacts=[*state.artifacts, folder.name])
    for warning in (warnings := _warnings(context)):
        context.notify(warning)
    if hints := context.record.hints:
        state = replace(state, hints=[f"About the whole folder: {hint}" for hint in hints], hint_texts=hints)
    limit = "This mode allows one pass." if context.settings.mode_spec.single_pass else None
    return replace(state, memory=kept, warnings=warnings, limit_reached=limit)


def _briefed(state: RunState, context: NodeContext) -> RunState:
    given = context.tool_context(0)
    observation = briefing(given, can_see=can_see(context.settings.model, context.servers))
    call = ToolCall(thought="", tool=BRIEFING, arguments={})
    state = filed(state, context, given.folder, call, observation)
    return replace(state, sheets=list(map(FrameRef.of, observation.telling)))


def _warnings(context: NodeContext) -> list[str]:
    warnings = [f"The file is damaged: {span(*gap)} cannot be read." for gap in context.video.missing]
    warnings += inherited_range(context.record)
    warnings += model_warnings(context.settings, context.servers, context.video.picture is not None)
    if context.transcript:
        warnings += context.transcript.warnings
    if isinstance(context.sandbox, SandboxUnavailable):
        warnings.append(f"The execute tool is withheld. {context.sandbox}")
    return warnings + index_warnings(context.tool_context(0))


def inherited_range(record: RunRecord) -> list[str]:
    """A warning, since whoever asks a follow-up may have forgotten the range."""
    if not (record.bounds and record.earlier and record.bounds == record.earlier[-1].bounds):
        return []
    start, end = record.bounds
    part = clock_span(start, end) if end < LATEST_TIME else f"{clock(start)} onwards"
    return [f"Like the question before it, this one is only about {part}. For all of it, give a start of 0."]
