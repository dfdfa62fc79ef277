"""prepare: give a new question a run of its own, and fresh state."""

from videoloop.graph.host import Host
from videoloop.graph.intake import take_in
from videoloop.graph.session import Session
from videoloop.graph.state import State
from videoloop.graph.tally import Tally
from videoloop.memory.bookkeeping import keep_books
from videoloop.memory.coverage import Coverage
from videoloop.memory.document import Memory
from videoloop.memory.eviction import evict
from videoloop.memory.filesystem import INPUTS
from videoloop.memory.manifest import Manifest
from videoloop.request import Request
from videoloop.runs import Run
from videoloop.sandbox import SandboxUnavailable
from videoloop.settings import Settings
from videoloop.text import span
from videoloop.usage import Usage


def prepare(given: State, settings: Settings, host: Host) -> State:
    run = host.run or _new_run(Request.checked(given), settings, host)
    record = run.record()
    settings = record.settings
    state = _fresh_state(run, settings) | State(video=str(record.video))
    session = Session(host, run, state, settings, Tally(run.path, "prepare", Usage()))
    memory = keep_books(Memory(), session.video, session.words_source, session.coverage)
    state["memory"] = evict(memory, session.sizes.memory_tokens).stored()
    state["warnings"] = _warnings(session)
    state["usage"] = session.tally.usage.model_dump()
    for warning in state["warnings"]:
        session.notify(warning)
    return state


def _new_run(request: Request, settings: Settings, host: Host) -> Run:
    intake = take_in(request, settings, host, ["graph"])
    run = host.home.new_run()
    intake.save(run)
    return run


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
        tools_used={},
        workspace=None,
        action=None,
        telling_frames=[],
        limit_reached="This mode allows one pass." if settings.mode == "native" else None,
    )


def _warnings(session: Session) -> list[str]:
    warnings = [f"The file is damaged: {span(*gap)} cannot be read." for gap in session.video.missing]
    if isinstance(session.sandbox, SandboxUnavailable):
        warnings.append(f"The execute tool is withheld. {session.sandbox}")
    return warnings
