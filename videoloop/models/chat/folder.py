"""A chat model as a folder's policy. What it is shown does not grow past a fixed number of videos."""

from dataclasses import dataclass, replace

from videoloop.memory.budget import ContextBudget, cut_to
from videoloop.memory.steps import fit_window
from videoloop.models.chat.client import Blocked, ChatClient, Prompt
from videoloop.models.chat.prompting import (
    Part,
    instructions,
    labelled,
    question_text,
    question_traits,
    tagged,
)
from videoloop.models.chat.replies import ask_for_call
from videoloop.models.chat.tool_schemas import tool_schema, with_output
from videoloop.models.folder import (
    LISTED,
    Findings,
    FolderAnswer,
    FolderInput,
    Investigation,
    describe_leads,
    videos_affordable,
)
from videoloop.settings import Settings
from videoloop.tools.base import Action
from videoloop.utils.fulltext import TextIndex
from videoloop.utils.text import clock, excerpt, one_line, plural, span
from videoloop.wording import remark

_CHARACTERS = 200_000


@dataclass(frozen=True)
class ChatFolderPolicy:
    client: ChatClient
    settings: Settings

    def decide(self, given: FolderInput) -> Action:
        actions = {action.tool: action for action in given.offered}
        try:
            return ask_for_call(self.client, _prompt(given, self.settings, quoting=True), actions)
        except Blocked:  # One video's words must not close the whole folder.
            notice = f"{given.notice} Search results are left out, because the provider blocked the request."
            prompt = _prompt(replace(given, notice=notice), self.settings, quoting=False)
            return ask_for_call(self.client, prompt, actions)


def _prompt(given: FolderInput, settings: Settings, *, quoting: bool) -> Prompt:
    findings, question, budget = given.findings, given.question, ContextBudget.of(settings)
    opening: list[Part] = [
        *question_text(replace(question, bounds=None)),  # The listing gives the range.
        *labelled(question.images),
        *tagged("videos", cut_to(_listing(given), budget.page_tokens // 2, _CHARACTERS)),
    ]
    if quoting:
        opening += tagged(
            "leads", cut_to(describe_leads(findings.ranking, findings), budget.page_tokens, _CHARACTERS)
        )
    history = [step.within(budget.page_tokens // 2) for step in findings.history if quoting]
    room = (budget.memory_tokens + budget.window_tokens // 2) // max(1, len(findings.ended))
    parts = [
        *opening,
        *tagged(
            "steps", "\n\n".join(step.render() for step in fit_window(history, budget.window_tokens // 2))
        ),
        *tagged("findings", "\n\n".join(_finding(one, findings, room) for one in findings.ended)),
        _status(given),
    ]
    tools = [tool_schema(action.tool, action) for action in given.offered]
    if question.schema and given.offered[-1] is FolderAnswer:
        tools[-1] = with_output(tools[-1], question.schema)
    system = instructions("folder", has_schema=question.schema is not None, **question_traits(question))
    return Prompt(system, parts, settings.detail or "high", tools)


def _listing(given: FolderInput) -> str:
    """Of a large folder, those whose moments or names fit the question best."""
    findings = given.findings
    readable = [number for number, one in enumerate(findings.listing, 1) if not one.error]
    by_name = TextIndex(findings.video(number).name for number in readable).search(given.question.text)
    likeliest = [
        *(number for number in readable if findings.video(number).earlier_run),
        *(lead.number for lead in findings.ranking[: LISTED // 2]),
        *(readable[place] for place in by_name),
        *readable,
    ]
    shown = list(dict.fromkeys(likeliest))[:LISTED]
    lines = [
        f"{plural(len(readable), 'video')}{f', of which {LISTED} are listed' * (readable != sorted(shown))}."
    ]
    if bounds := given.question.bounds:
        longest = max(one.duration for one in findings.listing)
        lines.append(f"The question is only about {span(bounds[0], min(bounds[1], longest))} of each.")
    if gaps := findings.unindexed():
        lines.append(f"{gaps} Search cannot find what is there, but an investigation can.")
    for number in sorted(shown):
        listed = findings.video(number)
        earlier = ", investigated for the last question" if listed.earlier_run else ""
        unsearched = ", not searchable" if listed.name_only else ""
        lines.append(f"{findings.title(number)}, {clock(listed.duration)}{earlier}{unsearched}")
    return "\n".join(lines)


def _finding(one: Investigation, findings: Findings, tokens: int) -> str:
    title = f"{findings.title(one.number)}, asked: {excerpt(one_line(one.question), 200)}"
    if not one.result:
        return f"{title}\nFailed: {excerpt(one_line(one.error or ''), 300)}"
    verdict = "Found" if one.result.found else "Not found"
    hurried = ", though a limit cut the search short" if one.result.status == "forced" else ""
    if one.contradicting:
        verdict = "Withdrawn, because a check found that its own evidence contradicts it"
    cited = [
        f"- {span(cited.start, cited.end)}: {one_line(cited.note)}{remark(cited) if cited.support else ''}"
        for cited in [*one.evidence, *one.contradicting]
    ]
    answer = cut_to(one_line(one.result.answer), tokens // 2, _CHARACTERS)
    unread = sum(gap.end - gap.start for gap in one.result.unread)
    gaps = [f"It left {span(round(unread))} of the transcript unread, searches aside."] if unread else []
    gaps += ["It did not cover enough to rule out more."] if one.result.complete is False else []
    return cut_to("\n".join([title, *gaps, f"{verdict}{hurried}: {answer}", *cited]), tokens, _CHARACTERS)


def _status(given: FolderInput) -> str:
    findings, settings, notice = given.findings, given.findings.settings, given.notice
    if findings.ended and (matched := sum(one.matched for one in findings.unopened())):
        notice = (
            f"Not investigated: {plural(matched, 'video')} that a search matched. "
            f"A count or list of the findings is only a lower bound, and an answer must say so. {notice}"
        ).strip()
    if list(given.offered) == [FolderAnswer]:
        return f"{notice} Answer now, with what the findings best support."
    left = settings.max_steps - findings.steps - 1
    step = f"This is step {findings.steps + 1} of {settings.max_steps}, investigations' steps included."
    return " ".join(
        [
            step,
            f"The rest can pay for at most {plural(videos_affordable(left), 'video')}.",
            *given.spent,
            notice,
        ]
    ).strip()
