"""prepare: give a new run its first state, which is fresh or inherited."""

from dataclasses import replace

from videoloop.memory.bookkeeping import list_speakers, update_system_entries
from videoloop.memory.document import evict
from videoloop.models.limits import model_warnings
from videoloop.nodes.context import NodeContext
from videoloop.runs.store import Run, RunRecord
from videoloop.sandbox import SandboxUnavailable
from videoloop.state import RunState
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
    memory = update_system_entries(
        state.memory, context.video, context.bounds, context.words_source, context.coverage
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
