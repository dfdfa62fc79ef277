"""prepare: give a new question a run of its own, and state that is fresh or inherited."""

from videoloop.events import Started
from videoloop.memory.bookkeeping import file_memory, update_system_entries
from videoloop.memory.coverage import Coverage
from videoloop.memory.document import Memory
from videoloop.memory.eviction import evict
from videoloop.memory.filesystem import INPUTS, Filesystem
from videoloop.memory.inheritance import INHERITANCE, Inheritance
from videoloop.memory.manifest import Manifest
from videoloop.models.providers import model_name
from videoloop.nodes.context import NodeContext, status_in
from videoloop.result import Result
from videoloop.runs.config import Host
from videoloop.runs.create import take_in
from videoloop.runs.request import Request
from videoloop.runs.store import Run
from videoloop.runs.tracker import UsageTracker
from videoloop.sandbox import SandboxUnavailable
from videoloop.settings import Settings
from videoloop.state import State
from videoloop.usage import Usage
from videoloop.utils.text import span


def prepare(given: State, settings: Settings, host: Host) -> State:
    run = host.run or _new_run(given, settings, host)
    record = run.record()
    settings = record.settings
    state = _fresh_state(run, settings) | State(video=str(record.video), asked=record.question)
    inheritance = _inheritance(run) if record.earlier else None
    if inheritance:
        state["artifacts"] += inheritance.folders
        state["inherited_coverage"] = inheritance.coverage.model_dump(mode="json")
        state["workspace"] = inheritance.workspace

    context = NodeContext(host, run, state, settings, UsageTracker(run.path, "prepare", Usage()))
    memory = inheritance.memory if inheritance else Memory()
    memory = update_system_entries(memory, context.video, context.words_source, context.coverage)
    kept = evict(memory, context.budget.memory_tokens)
    if inheritance:
        folder = context.filesystem.new_folder("memory", 0)
        file_memory(folder, kept, [*inheritance.left_open, *memory.lacking_in(kept)])
        state["artifacts"] += [folder.name]
    state["memory"] = kept.stored()
    state["warnings"] = _warnings(context)
    state["usage"] = context.tracker.usage.model_dump()
    for warning in state["warnings"]:
        context.notify(warning)
    return state


def _new_run(given: State, settings: Settings, host: Host) -> Run:
    """On a used thread, `given` still holds the state in which the last question ended."""
    request, reached = Request.checked(given), None
    if (last := given.get("run_id")) and request.follow in (True, last):
        request.follow, reached = last, status_in(given)
        reached.result = Result.model_validate(given) if given["status"] else None
    intake = take_in(request, settings, host, ["graph"], reached)
    run = host.home.new_run()
    intake.save(run)
    model = model_name(host.model) if host.model else str(intake.record.settings.model)
    host.listen(Started(run.id, model, base_url=None, steps_taken=0))  # The URL is the owner's business.
    return run


def _inheritance(run: Run) -> Inheritance:
    return Filesystem(run.path, []).read(f"{INPUTS}/{INHERITANCE}", Inheritance.model_validate_json)


def _fresh_state(run: Run, settings: Settings) -> State:
    return State(
        run_id=run.id,
        run_dir=str(run.path),
        settings=settings.model_dump(),
        status=None,
        answer=None,
        choice=None,
        evidence=[],
        unread=[],
        steps=0,
        manifest=Manifest().model_dump(),
        artifacts=[INPUTS],
        window=[],
        coverage=Coverage().model_dump(),
        inherited_coverage={},
        hints=[],
        refused_code=[],
        tools_used={},
        workspace=None,
        action=None,
        telling_frames=[],
        limit_reached="This mode allows one pass." if settings.mode == "native" else None,
    )


def _warnings(context: NodeContext) -> list[str]:
    warnings = [f"The file is damaged: {span(*gap)} cannot be read." for gap in context.video.missing]
    if context.transcript:
        warnings += context.transcript.warnings
    if isinstance(context.sandbox, SandboxUnavailable):
        warnings.append(f"The execute tool is withheld. {context.sandbox}")
    return warnings
