"""The folder graph's nodes, apart from `investigate`. Each changes the state that it is given."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from videoloop.collection.actions import FolderAnswer, Investigate, SearchFolder, check_answer
from videoloop.collection.budget import FEWEST_STEPS, limit_reached
from videoloop.collection.chat import chat_action, describe_leads
from videoloop.collection.context import FolderContext
from videoloop.collection.keyless import keyless_action
from videoloop.collection.leads import ENOUGH_TO_CHOOSE, sources_within
from videoloop.collection.names import NAMED, name_score
from videoloop.collection.state import FolderState, Investigation, Listed
from videoloop.errors import VideoLoopError
from videoloop.events import Decided
from videoloop.index import Source
from videoloop.media.video.folders import list_media
from videoloop.memory.steps import ToolCall
from videoloop.nodes.approval import Refused, reply_to
from videoloop.nodes.finalize import NOT_HELD, first_valid_answer
from videoloop.nodes.prepare import inherited_range
from videoloop.result import Result
from videoloop.runs.request import MAX_QUESTION_CHARACTERS
from videoloop.settings import Settings
from videoloop.steering import Pause
from videoloop.tools.action import Action
from videoloop.tools.answer import ANSWER
from videoloop.tools.base import ToolError, Verdict
from videoloop.utils.left_out import by_warning, some_of
from videoloop.utils.text import excerpt, one_line, plural, well_formed

MOST_SEARCHES = 4
MOST_OWN_STEPS = 12
FAILURES_NAMED = 5


def prepare(state: FolderState, context: FolderContext) -> None:
    """Lists the videos, indexes what there is time for, and searches for the question itself."""
    record, files = context.record, list_media(context.record.video, context.config.access.permitted)
    state.listing = list(_listing(files, context))
    unbuilt = context.index.build(_sources_to_build(state, context))
    image = next((image.jpeg for image in context.question.images), None)
    found = context.index.search(record.question, image)
    state.ranking = list(found)
    state.warnings = [*inherited_range(record), *files.warnings, *dict.fromkeys([*unbuilt, *found.warnings])]
    if all(one.error for one in state.listing):
        cause = state.listing[0].error if state.listing else ""
        raise VideoLoopError(f"No video in {record.video} can be used. {cause}".strip())
    if gaps := state.unindexed():
        state.warnings.append(f"{gaps} `videoloop index` prepares a folder, for a better choice of videos.")
    for warning in [*state.warnings, *_failures(state, record.video)]:
        context.notify(warning)


def decide(state: FolderState, context: FolderContext) -> None:
    """Takes one step of the folder's own, or at a limit demands the answer."""
    limit = limit_reached(state)
    if not limit and len(state.history) >= MOST_OWN_STEPS:
        limit = "The limit of a folder's own steps is reached."
    if limit:
        state.verdict, state.limit_reached = _force_answer(state, context, limit), limit
        if state.settings.pause_before_answer:
            state.warnings.append(NOT_HELD)
        return
    action = _next_action(state, context, _offered(state), "")
    context.hooks.listen(Decided(state.steps + 1, action.tool, action.thought))
    state.action = ToolCall(thought=action.thought, tool=action.tool, arguments=action.arguments())
    try:
        if isinstance(action, Investigate):
            _queue(action, state, context)
        elif isinstance(action, FolderAnswer):
            _answer(action, state, context)
    except ToolError as reason:
        context.finish_step(f"{action.tool} failed: {excerpt(one_line(str(reason)), 150)}", str(reason))


def search(state: FolderState, context: FolderContext) -> None:
    assert state.action is not None
    query = one_line(state.action.arguments["query"])
    leads = context.index.search(query) if query else []
    summary = f"search: {plural(len(leads), 'video')} for {excerpt(query, 100)!r}"
    context.finish_step(summary, describe_leads(leads, state))


def await_reply(state: FolderState, context: FolderContext) -> None:
    """Holds a video's code, or the folder's answer, until a person has replied."""
    pause, run = state.pause, context.run
    assert pause is not None
    run.save(context.status().model_copy(update={"pause": pause}))
    reply = reply_to(pause, run.path / "pauses" / f"{context.tracker.task}.json")
    if state.verdict is None:
        state.reply = reply
        return
    state.pause = None
    if reply.approve:
        _accept(state.verdict, context)
        return
    assert ANSWER.approval is not None
    refusal, state.verdict = Refused(ANSWER.approval, pause, reply.hint).observation(), None
    if reply.hint:
        state.hints.append(f"At step {pause.step}, refusing an answer: {reply.hint}")
        state.hint_texts.append(reply.hint)
    context.finish_step(refusal.summary, refusal.text)


def finalize(state: FolderState, context: FolderContext) -> Result:
    assert state.verdict is not None
    status, results = context.status(), [(state.video(one.number), one.result) for one in state.ended]
    hurried = [listed.name for listed, result in results if result and result.status == "forced"]
    said = [(listed.name, warning) for listed, result in results if result for warning in result.warnings]
    for warning in (unopened := _unopened(state)):
        context.notify(warning)
    warnings = [
        *state.warnings,
        *_failures(state, context.record.video),
        *unopened,
        *([f"A limit cut short the search of {', '.join(hurried)}."] if hurried else []),
        *by_warning(said),
    ]
    result = Result(
        **vars(state.verdict),
        run_id=context.run.id,
        run_dir=context.run.path,
        status="forced" if state.limit_reached or hurried else "answered",
        steps=status.steps,
        usage=status.usage,
        videos=status.videos,
        unread=[],
        warnings=well_formed(list(dict.fromkeys(warnings))),
    )
    folder = context.filesystem.new_folder("results", result.steps)
    folder.write("result.json", result.model_dump_json(indent=1))
    return result


def _listing(files: list[Path], context: FolderContext) -> Iterator[Listed]:
    record = context.record
    earlier = context.config.home.run(record.earlier[-1].run_id).status().videos if record.earlier else []
    runs = {os.path.realpath(one.video): one.run_id for one in earlier if one.answer is not None}
    for path in files:
        name = well_formed(given := path.relative_to(record.video).as_posix())
        error = None if name == given else "Its name is not valid UTF-8 text. Rename the file."
        yield Listed(name=name, error=error, earlier_run=runs.get(os.path.realpath(path)))


def _sources_to_build(state: FolderState, context: FolderContext) -> dict[int, list[Source]]:
    """For each video, what fits the wait. By default, none is left to be judged by its name alone."""
    settings, work = state.settings, context.index.survey()
    most = (settings.max_seconds or math.inf) / 2
    # The embedded model has no other way to choose.
    sources = sources_within(min(most, settings.longest_index_wait), work)
    wanted = dict.fromkeys(work, sources)
    unknown = {number: one for number, one in work.items() if state.video(number).name_only}
    more = [one for one in sources_within(most, unknown) if one in ENOUGH_TO_CHOOSE and one not in sources]
    is_named = any(name_score(one.name, context.record.question) == NAMED for one in state.listing)
    if more and len(work) > 1 and not is_named and settings.index_wait == Settings().index_wait:
        context.notify(
            f"Indexing {plural(len(unknown), 'video')} first, of which only the names are known. "
            "This is done once. To choose by name instead, give --index-wait 0."
        )
        wanted |= {number: [*sources, *more] for number in unknown}
    return wanted


def _offered(state: FolderState) -> list[type[Action]]:
    """Leads are not evidence, so there is no answering before a video has been opened."""
    searches = sum(step.tool == SearchFolder.tool for step in state.history)
    left = state.settings.max_steps - state.steps - 1
    allowed: dict[type[Action], bool] = {
        SearchFolder: searches < MOST_SEARCHES and left > FEWEST_STEPS,
        Investigate: left > 0 or not state.ended,
        FolderAnswer: bool(state.ended),
    }
    return [action for action, is_allowed in allowed.items() if is_allowed]


def _next_action(
    state: FolderState, context: FolderContext, offered: list[type[Action]], notice: str
) -> Action:
    if not state.settings.model_plans:
        return keyless_action(state, context.record.question, must_answer=Investigate not in offered)
    return chat_action(context, offered, notice)


def _queue(action: Investigate, state: FolderState, context: FolderContext) -> None:
    numbers = list(dict.fromkeys(action.videos))
    if wrong := [n for n in numbers if not 0 < n <= len(state.listing) or state.video(n).error]:
        raise ToolError(f"There is no video {wrong[0]} that can be read. Give numbers from <videos>.")
    if not 0 < len(action.question.strip()) <= MAX_QUESTION_CHARACTERS:
        raise ToolError("The question is empty, or far too long.")
    home, hints = context.config.home, len(state.hint_texts)
    state.investigations += [
        Investigation(number=number, question=action.question, run_id=home.new_run().id, hints=hints)
        for number in numbers
    ]
    names = ", ".join(state.video(number).name for number in numbers)
    context.finish_step(f"investigate: {excerpt(one_line(names), 150)}", "See <findings>.")


def _answer(action: FolderAnswer, state: FolderState, context: FolderContext) -> None:
    state.verdict = verdict = check_answer(action, context, strict=True)
    if state.settings.pause_before_answer:
        state.pause = Pause(
            before=action.tool,
            step=state.steps + 1,
            thought=action.thought,
            video=context.record.video,
            **vars(verdict),
        )
    else:
        _accept(verdict, context)


def _accept(verdict: Verdict, context: FolderContext) -> None:
    context.finish_step(f"answer: {excerpt(one_line(verdict.answer), 100)}", "The answer is accepted.")


def _force_answer(state: FolderState, context: FolderContext, limit: str) -> Verdict:
    def attempt(notice: str) -> Verdict:
        action = _next_action(state, context, [FolderAnswer], notice)
        assert isinstance(action, FolderAnswer)
        return check_answer(action, context, strict=False)

    return first_valid_answer(attempt, limit)


def _unopened(state: FolderState) -> list[str]:
    unopened, warnings = state.unopened(), []
    if matched := [one.name for one in unopened if one.matched]:
        warnings.append(
            f"A search also matched {plural(len(matched), 'video')} that no run opened, "
            f"so a count or a list may be incomplete: {some_of(matched)}."
        )
    if unknown := [one.name for one in unopened if one.name_only and not one.matched]:
        warnings.append(f"Judged by name alone, and neither searched nor opened: {some_of(unknown)}.")
    return warnings


def _failures(state: FolderState, folder: Path) -> list[str]:
    failed = [one for one in state.outcomes(folder) if one.error]
    named = [f"{one.video.relative_to(folder)} failed. {one.error}" for one in failed[:FAILURES_NAMED]]
    return named + ([f"{len(failed) - FAILURES_NAMED:,} more failed."] if failed[FAILURES_NAMED:] else [])
