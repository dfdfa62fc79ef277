"""orchestrate-memory: the inner loop. Retrieve, edit, repair once, compact once, then enforce the caps."""

from dataclasses import replace

from videoloop.memory.bookkeeping import update_system_entries
from videoloop.memory.document import Memory, evict, excess
from videoloop.memory.edits import Edited, apply_edits
from videoloop.memory.steps import BRIEFING, Step
from videoloop.models.roles import OrchestratorInput
from videoloop.nodes.context import NodeContext
from videoloop.state import RunState
from videoloop.tools.answer import ANSWER

MATCHES_A_QUERY = 2
# Memory that is over its cap is shown for compaction, up to this many times the cap.
MOST_SHOWN = 1.5


def orchestrate_memory(state: RunState, context: NodeContext) -> RunState:
    if state.status or not context.settings.mode_spec.has_memory:
        return state
    step, stored = context.window()[-1], state.memory
    memory = evict(stored, context.budget.memory_tokens)  # A resume may have lowered the cap.
    too_much = stored.lacking_in(memory)
    memory = update_system_entries(
        memory,
        context.video,
        context.bounds,
        context.words_source,
        context.coverage,
        state.manifest.records[-1],
    )

    # A refused answer shows nothing new about the video, unless a briefing came before it.
    edited = Edited(memory)
    if step.tool != ANSWER.name or _briefing(state):
        edited = _rewrite(_orchestrator_input(memory, step, state, context), context)
    kept = evict(edited.memory, context.budget.memory_tokens)

    folder = context.filesystem.new_folder("memory", step.number)
    folder.write_memory(kept, [*too_much, *edited.removed, *edited.memory.lacking_in(kept)])
    return replace(state, memory=kept, artifacts=[*state.artifacts, folder.name], telling_frames=[])


def _rewrite(given: OrchestratorInput, context: NodeContext) -> Edited:
    def revise(request: OrchestratorInput, so_far: Edited) -> Edited:
        is_first = request is given
        shown = so_far.memory if is_first else evict(so_far.memory, int(given.max_tokens * MOST_SHOWN))
        edits = context.roles.orchestrator.revise(replace(request, memory=shown))
        now = apply_edits(so_far.memory, edits, context.filesystem, given.step.artifact)
        return replace(now, removed=[*so_far.removed, *now.removed])

    edited = revise(given, Edited(given.memory))
    if edited.rejected:
        edited = revise(replace(given, rejected=edited.rejected), edited)
    if over := excess(edited.memory, given.max_tokens):
        edited = revise(replace(given, excess=over), edited)
    return edited


def _briefing(state: RunState) -> Step | None:
    return state.window[0] if state.steps == 1 and state.window[0].tool == BRIEFING else None


def _orchestrator_input(
    memory: Memory, step: Step, state: RunState, context: NodeContext
) -> OrchestratorInput:
    briefing = _briefing(state)
    given = OrchestratorInput(
        question=context.question,
        memory=memory,
        max_tokens=context.budget.memory_tokens,
        step=step,
        frames=context.images(state.telling_frames + (state.sheets if briefing else [])),
        briefing=briefing,
        data_of=context.data_of,
    )
    if not context.settings.mode_spec.reads_files:
        return given
    queries = [
        " ".join([context.question.text, *context.question.options]),
        " ".join([step.thought, step.arguments.get("question", ""), step.arguments.get("query", "")]),
        " ".join(entry.text for entry in reversed(memory.open_questions)),
    ]
    shown = [one.artifact for one in (step, briefing) if one]
    matches = context.retrieval.matches(queries, MATCHES_A_QUERY, skip=shown)
    return replace(given, manifest=state.manifest.render(), matches=matches, archive=context.retrieval)
