"""investigate: take one video's ordinary run to its end, or to a pause."""

import functools
from contextlib import suppress
from dataclasses import replace

from videoloop.errors import InputError, RunFailed, VideoLoopError
from videoloop.events import Decided, Event, Opened, Started, StepFinished
from videoloop.models.chat.client import Blocked
from videoloop.models.folder import Investigation
from videoloop.nodes.folder.budget import limit_reached, share_of_limits
from videoloop.nodes.folder.context import FolderContext, VideoJob
from videoloop.nodes.folder.state import FolderState
from videoloop.runs.create import Origin, check_folder
from videoloop.runs.follow_up import Earlier
from videoloop.runs.library import Library
from videoloop.runs.request import Request
from videoloop.runs.store import Run
from videoloop.steering import Reply, RunPaused
from videoloop.utils.text import LATEST_TIME


def investigate(state: FolderState, context: FolderContext) -> None:
    current, library = state.waiting[0], context.library
    name, child = state.video(current.number).name, library.home.run(current.run_id)
    # Or an unplugged disk would pass for so many broken files.
    check_folder(context.record.video, library.access, chosen=context.record.chosen)
    if child.exists() and library.access.permitted_run(child.id, library.home).is_running():
        raise VideoLoopError(f"Run {child.id}, about {name}, is running in another process.")
    _count(current, child)
    before = state.steps - current.steps
    reply, state.pause, state.reply = _reply_for(child, state, before), None, None
    settings, origin = share_of_limits(state), Origin(parent=context.run, hints=state.hint_texts)
    control = context.control.part(functools.partial(_pass_on, state, context))
    try:
        request = _request(current, state, context)
        job = VideoJob(child, request, settings, reply, _for_video(context), control, origin)
        current.result = context.run_video(job)
    except RunPaused as paused:
        shown = {"step": before + paused.pause.step, "video": context.path_of(current.number)}
        state.pause = paused.pause.model_copy(update=shown)
    except InputError as error:
        current.error = str(error)
    except RunFailed as failure:
        context.control.check()
        # A fault of the provider or of this machine would befall the other videos too.
        if not isinstance(failure.__context__, InputError | Blocked):
            raise VideoLoopError(f"{name}: {failure}") from None
        current.error = str(failure)
    finally:
        _count(current, child)

    if current.error:
        context.notify(f"{name} failed, and the rest go on. {current.error}")
    if current.has_ended and state.waiting and (limit := limit_reached(state)):
        state.investigations, state.limit_reached = state.ended, limit


def _for_video(context: FolderContext) -> Library:
    access = context.library.access
    if access.folders is not None:  # The question's images were checked when they were copied here.
        access = replace(access, folders=[*access.folders, (context.run.path / "inputs").resolve()])
    return replace(context.library, access=access, output_class=None)


def _count(current: Investigation, child: Run) -> None:
    """The video's run knows best what it has spent, since it outlives a kill."""
    with suppress(InputError):
        status = child.status()
        # Native mode's one pass counts as a step, or the step limit would let it open every video.
        current.steps, current.usage = max(status.steps, int(bool(status.result))), status.usage


def _pass_on(state: FolderState, context: FolderContext, event: Event) -> None:
    """To whoever watches there is one run, with one count of steps and one bill."""
    current = state.waiting[0]
    match event:
        case Started():
            context.save_status()
            event = Opened(str(context.path_of(current.number)), current.run_id)
        case Decided():
            event = replace(event, step=state.steps - current.steps + event.step)
        case StepFinished():
            current.steps, current.usage = event.step, event.usage
            context.save_status()
            event = replace(event, step=state.steps, usage=state.usage)
    context.control.listen(event)


def _reply_for(child: Run, state: FolderState, before: int) -> Reply | None:
    """After a kill this node runs again, and its reply must not reach a later pause."""
    if not (state.reply and state.pause and (pause := child.status().pause)):
        return None
    return state.reply if before + pause.step == state.pause.step else None


def _request(current: Investigation, state: FolderState, context: FolderContext) -> Request:
    record = context.record
    start, end = record.bounds or (None, None)
    return Request.checked(
        {
            "video": context.path_of(current.number),
            "question": current.question,
            # A policy that plans weighs the options once it has every video's findings.
            "options": [] if state.settings.model_plans else record.options,
            "images": [context.filesystem.locate(path) for path in record.images],
            "follow": _followed(current, state, context),
            "start": start,
            "end": None if end == LATEST_TIME else end,
        }
    )


def _followed(current: Investigation, state: FolderState, context: FolderContext) -> str | None:
    """A video that is opened again starts from its last run's memory, if that can be had."""
    listed = state.video(current.number)
    again = [one.run_id for one in state.ended if one.number == current.number and one.result]
    if run_id := again[-1] if again else listed.earlier_run:
        with suppress(InputError):
            video = context.index.library.open(context.path_of(current.number), context.control.progress)
            Earlier.open(run_id, state.settings, context.library).check_video(video)
            return run_id
    return None
