"""A chat model as a folder's policy. What it is shown does not grow past a fixed number of videos."""

from collections.abc import Sequence

from videoloop.collection.actions import FolderAnswer
from videoloop.collection.budget import videos_affordable
from videoloop.collection.context import FolderContext
from videoloop.collection.state import FolderState, Investigation, Lead
from videoloop.memory.budget import ContextBudget
from videoloop.memory.steps import fit_window
from videoloop.memory.tokens import cut_to
from videoloop.models.chat.client import Blocked, Prompt
from videoloop.models.chat.output import with_output
from videoloop.models.chat.prompting import (
    Part,
    instructions,
    labelled,
    question_text,
    question_traits,
    tagged,
    tool_schema,
)
from videoloop.models.chat.replies import ask_for_call
from videoloop.nodes.check_budget import describe_spent
from videoloop.tools.action import Action
from videoloop.utils.fulltext import TextIndex
from videoloop.utils.text import clock, excerpt, one_line, plural, span

LISTED = 100
LEADS_SHOWN = 10
MOMENTS_SHOWN = 2
_CHARACTERS = 200_000


def chat_action(context: FolderContext, offered: Sequence[type[Action]], notice: str) -> Action:
    try:
        return _ask(context, offered, notice, quoting=True)
    except Blocked:  # One video's words must not close the whole folder.
        notice += " Search results are left out, because the provider blocked the request."
        return _ask(context, offered, notice, quoting=False)


def describe_leads(leads: Sequence[Lead], state: FolderState) -> str:
    lines = [f"{plural(len(leads), 'video')} matched."] if leads[LEADS_SHOWN:] else []
    for lead in leads[:LEADS_SHOWN]:
        lines += [_title(lead.number, state), *(f"- {moment}" for moment in lead.moments[:MOMENTS_SHOWN])]
    if rest := leads[LEADS_SHOWN:]:
        more = f", and {len(rest) - LISTED:,} more that are not listed" if rest[LISTED:] else ""
        lines.append(f"Weaker matches in: {', '.join(str(lead.number) for lead in rest[:LISTED])}{more}.")
    return "\n".join(lines) or "Nothing matched."


def _ask(context: FolderContext, offered: Sequence[type[Action]], notice: str, *, quoting: bool) -> Action:
    state, question, budget = context.state, context.question, ContextBudget.of(context.settings)
    opening: list[Part] = [
        *question_text(question),
        *labelled(question.images),
        *tagged("videos", cut_to(_listing(context), budget.page_tokens // 2, _CHARACTERS)),
    ]
    if quoting:
        opening += tagged(
            "leads", cut_to(describe_leads(state.ranking, state), budget.page_tokens, _CHARACTERS)
        )
    history = [step.within(budget.page_tokens // 2) for step in state.history if quoting]
    room = (budget.memory_tokens + budget.window_tokens // 2) // max(1, len(state.ended))
    parts = [
        *opening,
        *tagged(
            "steps", "\n\n".join(step.render() for step in fit_window(history, budget.window_tokens // 2))
        ),
        *tagged("findings", "\n\n".join(_finding(one, state, room) for one in state.ended)),
        _status(context, offered, notice),
    ]
    tools = [tool_schema(action.tool, action) for action in offered]
    if question.schema and offered[-1] is FolderAnswer:
        tools[-1] = with_output(tools[-1], question.schema)
    system = instructions("folder", has_schema=question.schema is not None, **question_traits(question))
    prompt = Prompt(system, parts, context.settings.detail or "high", tools)
    return ask_for_call(context.chat_client(), prompt, {action.tool: action for action in offered})


def _title(number: int, state: FolderState) -> str:
    return f"[{number}] {excerpt(one_line(state.video(number).name), 200)}"


def _listing(context: FolderContext) -> str:
    """Of a large folder, those whose moments or names fit the question best."""
    state = context.state
    readable = [number for number, one in enumerate(state.listing, 1) if not one.error]
    by_name = TextIndex(state.video(number).name for number in readable).search(context.record.question)
    likeliest = [
        *(number for number in readable if state.video(number).earlier_run),
        *(lead.number for lead in state.ranking[: LISTED // 2]),
        *(readable[place] for place in by_name),
        *readable,
    ]
    shown = list(dict.fromkeys(likeliest))[:LISTED]
    lines = [
        f"{plural(len(readable), 'video')}{f', of which {LISTED} are listed' * (readable != sorted(shown))}."
    ]
    if bounds := context.record.bounds:
        longest = max(one.duration for one in state.listing)
        lines.append(f"The question is only about {span(bounds[0], min(bounds[1], longest))} of each.")
    if gaps := state.unindexed():
        lines.append(f"{gaps} Search cannot find what is there, but an investigation can.")
    for number in sorted(shown):
        listed = state.video(number)
        earlier = ", investigated for the last question" if listed.earlier_run else ""
        unsearched = ", not searchable" if listed.name_only else ""
        lines.append(f"{_title(number, state)}, {clock(listed.duration)}{earlier}{unsearched}")
    return "\n".join(lines)


def _finding(one: Investigation, state: FolderState, tokens: int) -> str:
    title = f"{_title(one.number, state)}, asked: {excerpt(one_line(one.question), 200)}"
    if not one.result:
        return f"{title}\nFailed: {excerpt(one_line(one.error or ''), 300)}"
    verdict = "Found" if one.result.found else "Not found"
    hurried = ", though a limit cut the search short" if one.result.status == "forced" else ""
    cited = [f"- {span(cited.start, cited.end)}: {one_line(cited.note)}" for cited in one.evidence]
    answer = cut_to(one_line(one.result.answer), tokens // 2, _CHARACTERS)
    unread = sum(gap.end - gap.start for gap in one.result.unread)
    gaps = [f"It left {span(round(unread))} of the transcript unread, searches aside."] if unread else []
    return cut_to("\n".join([title, *gaps, f"{verdict}{hurried}: {answer}", *cited]), tokens, _CHARACTERS)


def _status(context: FolderContext, offered: Sequence[type[Action]], notice: str) -> str:
    state, settings = context.state, context.state.settings
    if state.ended and (matched := sum(one.matched for one in state.unopened())):
        notice = (
            f"Not investigated: {plural(matched, 'video')} that a search matched. "
            f"A count or list of the findings is only a lower bound, and an answer must say so. {notice}"
        ).strip()
    if list(offered) == [FolderAnswer]:
        return f"{notice} Answer now, with what the findings best support."
    left = settings.max_steps - state.steps - 1
    spent = describe_spent(state.usage, settings)
    step = f"This is step {state.steps + 1} of {settings.max_steps}, investigations' steps included."
    return " ".join(
        [step, f"The rest can pay for at most {plural(videos_affordable(left), 'video')}.", *spent, notice]
    ).strip()
