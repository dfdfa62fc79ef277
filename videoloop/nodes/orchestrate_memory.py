"""orchestrate-memory: the inner loop. Retrieve, edit, repair once, compact once, then enforce the caps."""

from dataclasses import replace

from videoloop.memory.bookkeeping import file_memory, update_system_entries
from videoloop.memory.document import Memory
from videoloop.memory.edits import Edited, apply_edits
from videoloop.memory.eviction import evict, excess
from videoloop.memory.manifest import Manifest
from videoloop.memory.steps import Step
from videoloop.models.roles import OrchestratorInput
from videoloop.nodes.context import NodeContext
from videoloop.state import State

MATCHES_A_QUERY = 2
# Memory that is over its cap is shown for compaction, up to this many times the cap.
MOST_SHOWN = 1.5


def orchestrate_memory(state: State, context: NodeContext) -> State:
    if state["status"] or not context.settings.has_orchestrator:
        return {}
    step, manifest = context.window()[-1], Manifest(**state["manifest"])
    stored = Memory(**state["memory"])
    memory = evict(stored, context.budget.memory_tokens)  # A resume may have lowered the cap.
    too_much = stored.lacking_in(memory)
    memory = update_system_entries(
        memory, context.video, context.words_source, context.coverage, manifest.records[-1]
    )

    # A refused answer shows nothing new about the video.
    edited = (
        Edited(memory)
        if step.tool == "answer"
        else _rewrite(_revision(memory, step, manifest, state, context), context)
    )
    kept = evict(edited.memory, context.budget.memory_tokens)

    folder = context.filesystem.new_folder("memory", step.number)
    file_memory(folder, kept, [*too_much, *edited.removed, *edited.memory.lacking_in(kept)])
    return {"memory": kept.stored(), "artifacts": [*state["artifacts"], folder.name], "telling_frames": []}


def _rewrite(revision: OrchestratorInput, context: NodeContext) -> Edited:
    def revise(request: OrchestratorInput, so_far: Edited) -> Edited:
        shown = evict(so_far.memory, int(revision.max_tokens * MOST_SHOWN))
        edits = context.roles.orchestrator.revise(replace(request, memory=shown))
        now = apply_edits(so_far.memory, edits, context.filesystem, revision.step.artifact)
        return replace(now, removed=[*so_far.removed, *now.removed])

    edited = revise(revision, Edited(revision.memory))
    if edited.rejected:
        edited = revise(replace(revision, rejected=edited.rejected), edited)
    if over := excess(edited.memory, revision.max_tokens):
        edited = revise(replace(revision, excess=over), edited)
    return edited


def _revision(
    memory: Memory, step: Step, manifest: Manifest, state: State, context: NodeContext
) -> OrchestratorInput:
    revision = OrchestratorInput(
        question=context.question,
        memory=memory,
        max_tokens=context.budget.memory_tokens,
        step=step,
        frames=[context.image(**frame) for frame in state["telling_frames"]],
    )
    if context.settings.mode == "no-filesystem":
        return revision
    queries = [
        " ".join([context.question.text, *context.question.options]),
        " ".join([step.thought, step.arguments.get("question", ""), step.arguments.get("query", "")]),
        " ".join(entry.text for entry in reversed(memory.open_questions)),
    ]
    matches = context.retrieval.matches(queries, MATCHES_A_QUERY, skip_artifact=step.artifact)
    return replace(revision, manifest=manifest.render(), matches=matches, archive=context.retrieval)
