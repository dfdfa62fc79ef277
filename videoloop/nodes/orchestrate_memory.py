"""orchestrate-memory: the inner loop. Retrieve, edit, repair once, compact once, then enforce the caps."""

from dataclasses import replace

from videoloop.memory.bookkeeping import file_memory, keep_books
from videoloop.memory.document import Memory
from videoloop.memory.edits import Edited, apply_edits
from videoloop.memory.eviction import evict, excess
from videoloop.memory.manifest import Manifest
from videoloop.memory.steps import Step
from videoloop.models.roles import Revision
from videoloop.nodes.context import Session
from videoloop.state import State

MATCHES_A_QUERY = 2
# Memory that is over its cap is shown for compaction, up to this many times the cap.
MOST_SHOWN = 1.5


def orchestrate_memory(state: State, session: Session) -> State:
    if state["status"] or not session.settings.has_orchestrator:
        return {}
    step, manifest = session.window()[-1], Manifest(**state["manifest"])
    stored = Memory(**state["memory"])
    memory = evict(stored, session.sizes.memory_tokens)  # A resume may have lowered the cap.
    too_much = stored.lacking_in(memory)
    memory = keep_books(memory, session.video, session.words_source, session.coverage, manifest.records[-1])

    # A refused answer shows nothing new about the video.
    edited = (
        Edited(memory)
        if step.tool == "answer"
        else _rewrite(_revision(memory, step, manifest, state, session), session)
    )
    kept = evict(edited.memory, session.sizes.memory_tokens)

    folder = session.filesystem.new_folder("memory", step.number)
    file_memory(folder, kept, [*too_much, *edited.removed, *edited.memory.lacking_in(kept)])
    return {"memory": kept.stored(), "artifacts": [*state["artifacts"], folder.name], "telling_frames": []}


def _rewrite(revision: Revision, session: Session) -> Edited:
    def revise(request: Revision, so_far: Edited) -> Edited:
        shown = evict(so_far.memory, int(revision.max_tokens * MOST_SHOWN))
        edits = session.roles.orchestrator.revise(replace(request, memory=shown))
        now = apply_edits(so_far.memory, edits, session.filesystem, revision.step.artifact)
        return replace(now, removed=[*so_far.removed, *now.removed])

    edited = revise(revision, Edited(revision.memory))
    if edited.rejected:
        edited = revise(replace(revision, rejected=edited.rejected), edited)
    if over := excess(edited.memory, revision.max_tokens):
        edited = revise(replace(revision, excess=over), edited)
    return edited


def _revision(memory: Memory, step: Step, manifest: Manifest, state: State, session: Session) -> Revision:
    revision = Revision(
        question=session.question,
        memory=memory,
        max_tokens=session.sizes.memory_tokens,
        step=step,
        frames=[session.image(**frame) for frame in state["telling_frames"]],
    )
    if session.settings.mode == "no-filesystem":
        return revision
    queries = [
        " ".join([session.question.text, *session.question.options]),
        " ".join([step.thought, step.arguments.get("question", ""), step.arguments.get("query", "")]),
        " ".join(entry.text for entry in reversed(memory.open_questions)),
    ]
    matches = session.retrieval.matches(queries, MATCHES_A_QUERY, skip_artifact=step.artifact)
    return replace(revision, manifest=manifest.render(), matches=matches, archive=session.retrieval)
