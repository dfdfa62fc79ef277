"""decide, search and await-reply: the folder's own steps."""

from videoloop.events import Decided
from videoloop.memory.steps import ToolCall
from videoloop.models.folder import (
    FEWEST_STEPS,
    FolderAnswer,
    FolderInput,
    Investigate,
    Investigation,
    SearchFolder,
    describe_leads,
)
from videoloop.nodes.act import failed
from videoloop.nodes.approval import Refused, reply_to
from videoloop.nodes.check_budget import describe_spent
from videoloop.nodes.finalize import NOT_HELD, first_valid_answer
from videoloop.nodes.folder.answer import moved, review
from videoloop.nodes.folder.budget import limit_reached
from videoloop.nodes.folder.context import FolderContext
from videoloop.nodes.folder.state import FolderState
from videoloop.runs.request import MAX_QUESTION_CHARACTERS
from videoloop.steering import Pause
from videoloop.tools.answer import ANSWER
from videoloop.tools.base import Action, Observation, ToolError
from videoloop.tools.review import accepted
from videoloop.utils.text import excerpt, one_line, plural

MOST_SEARCHES = 4
MOST_OWN_STEPS = 12


def decide(state: FolderState, context: FolderContext) -> None:
    """Takes one step of the folder's own, or at a limit demands the answer."""
    limit = limit_reached(state)
    if not limit and len(state.history) >= MOST_OWN_STEPS:
        limit = "The limit of a folder's own steps is reached."
    if limit:
        state.limit_reached = limit
        _hold(_force_answer(state, context, limit), state)
        if state.settings.pause_before_answer:
            state.warnings.append(NOT_HELD)
        return
    action = _next_action(state, context, _offered(state), "")
    context.control.listen(Decided(state.steps + 1, action.tool, action.thought))
    state.action = call = ToolCall(thought=action.thought, tool=action.tool, arguments=action.arguments())
    try:
        if isinstance(action, Investigate):
            _queue(action, state, context)
        elif isinstance(action, FolderAnswer):
            _answer(action, state, context)
    except ToolError as reason:
        context.finish_step(failed(call, reason))


def search(state: FolderState, context: FolderContext) -> None:
    assert state.action is not None
    query = one_line(state.action.arguments["query"])
    leads = context.index.search(query) if query else []
    summary = f"search: {plural(len(leads), 'video')} for {excerpt(query, 100)!r}"
    context.finish_step(Observation(describe_leads(leads, state), summary))


def await_reply(state: FolderState, context: FolderContext) -> None:
    """Holds a video's code, or the folder's answer, until a person has replied."""
    pause = state.pause
    assert pause is not None
    reply = reply_to(pause, context)
    if state.verdict is None:
        state.reply = reply
        return
    state.pause = None
    if reply.approve:
        state.verdict = moved(state.verdict, pause.video, context.record.video)
        context.finish_step(accepted(state.verdict))
        return
    assert ANSWER.approval is not None
    refusal, state.verdict = Refused(ANSWER.approval, pause, reply.hint), None
    if reply.hint:
        state.hints.append(refusal.hint_as_shown)
        state.hint_texts.append(reply.hint)
    context.finish_step(refusal.observation())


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
    given = FolderInput(context.question, state, offered, describe_spent(state.usage, state.settings), notice)
    return context.models.folder_policy(context.library.model).decide(given)


def _queue(action: Investigate, state: FolderState, context: FolderContext) -> None:
    numbers = list(dict.fromkeys(action.videos))
    if wrong := [n for n in numbers if not 0 < n <= len(state.listing) or state.video(n).error]:
        raise ToolError(f"There is no video {wrong[0]} that can be read. Give numbers from <videos>.")
    if not 0 < len(action.question.strip()) <= MAX_QUESTION_CHARACTERS:
        raise ToolError("The question is empty, or far too long.")
    home, hints = context.library.home, len(state.hint_texts)
    state.investigations += [
        Investigation(number=number, question=action.question, run_id=home.new_run().id, hints=hints)
        for number in numbers
    ]
    names = ", ".join(state.video(number).name for number in numbers)
    context.finish_step(Observation("See <findings>.", f"investigate: {excerpt(one_line(names), 150)}"))


def _answer(action: FolderAnswer, state: FolderState, context: FolderContext) -> None:
    observation = review(action, context, is_last=False)
    _hold(observation, state)
    if observation.sent_back:
        state.sent_back.append(observation.sent_back)
    if state.verdict and state.settings.pause_before_answer:
        state.pause = Pause(
            before=action.tool,
            step=state.steps + 1,
            thought=action.thought,
            video=context.record.video,
            **vars(state.verdict),
        )
    else:
        context.finish_step(observation)


def _hold(reviewed: Observation, state: FolderState) -> None:
    state.verdict, state.caveats = reviewed.verdict, list(reviewed.warnings)


def _force_answer(state: FolderState, context: FolderContext, limit: str) -> Observation:
    def attempt(notice: str) -> Observation:
        action = _next_action(state, context, [FolderAnswer], notice)
        assert isinstance(action, FolderAnswer)
        return review(action, context, is_last=True)

    return first_valid_answer(attempt, limit)
