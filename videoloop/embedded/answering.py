"""The answer, if one is well backed. Otherwise the likeliest moments, and a guess among any options."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

import numpy as np

from videoloop.embedded import calibration
from videoloop.embedded.arithmetic import Conclusion, work_out
from videoloop.embedded.findings import FOUND, Finding, ranked
from videoloop.embedded.plan import Kind, Plan
from videoloop.embedded.reader import ROW_MARK
from videoloop.embedded.scorer import Scorer
from videoloop.embedded.search import best_moments
from videoloop.embedded.times import gap
from videoloop.embedded.words import QUOTE_CHARACTERS, agree, share_in
from videoloop.memory.steps import SearchHit, SearchResults
from videoloop.models.roles import PolicyInput
from videoloop.tools.answer import Answer, Citation
from videoloop.tools.review import MAX_LEADS
from videoloop.utils.terms import query_terms
from videoloop.utils.text import clock, excerpt, option_letter, plural

COULD_NOT_TELL = "The embedded model could not tell."

_MOST_READ, _READ_MARGIN = 3, 5
_AROUND_SECONDS, _BESIDE_SECONDS = 6, 12
_QUOTED = {"text": "Quoted in the outline."}


class Answering:
    def __init__(self, given: PolicyInput, plan: Plan, findings: Sequence[Finding], scorer: Scorer) -> None:
        self._given, self._plan, self._findings, self._scorer = given, plan, findings, scorer
        searches = [data for data in map(given.data_of, given.window) if isinstance(data, SearchResults)]
        self._hits = searches[-1].moments if searches else []
        self._words = ranked((one for one in findings if one.passage), 0, plan.spoken)
        # What is said outranks what is written, and both outrank a picture.
        backed = (one for one in ranked(findings) if one.reply)
        self._backed = sorted(backed, key=lambda one: ("speech", "text", "picture").index(one.source))

    def answer(self) -> Answer:
        options = self._given.question.options
        conclusion = work_out(self._plan, self._findings, self._given)
        conclusion = conclusion or (self._choose() if options else self._state())
        cited = map(self._cite, dict.fromkeys(conclusion.basis)) if conclusion.found else self._leads()
        return Answer(
            thought=conclusion.reason,
            answer=option_letter(options.index(conclusion.answer)) if options else conclusion.answer,
            evidence=list(cited),
            found=conclusion.found,
        )

    def _state(self) -> Conclusion:
        plan, backed = self._plan, self._backed
        if plan.kind is Kind.OUTLINE and (said := [one for one in self._findings if one.spoken]):
            lines = "\n".join(f"{clock(one.start)} “{one.text}”" for one in said)
            parts = [one.model_copy(update=_QUOTED) if one.spoken else one for one in self._findings]
            return Conclusion(f"From each part:\n{lines}", parts, "These lines are typical of their parts.")
        if plan.counted and backed:
            told = f"“{plan.counted}” is said {plural(int(backed[0].reply), 'time')}."
            return Conclusion(
                "Yes. " * (plan.kind is Kind.PRESENT) + told, backed, "The transcript has the words."
            )
        if not self._given.duration:  # With no video to go on, a guess is all that is asked for.
            return Conclusion(
                self._scorer.reply(plan.question, [], self._pictures).text or COULD_NOT_TELL, [], ""
            )
        if backed and (backed[0].source != "picture" or not self._is_in_words):
            return Conclusion(backed[0].reply, backed[:1], "Two models agree on this.")
        return Conclusion(COULD_NOT_TELL, [], "No answer is well backed.", found=False)

    def _choose(self) -> Conclusion:
        plan, options = self._plan, self._plan.options
        voters = [one for one in self._findings if one.votes]
        told = [one for one in self._backed if one.passage]
        if self._words and (told or self._is_in_words or not voters):
            near = [one for one in self._words if one.scores[0] >= self._words[0].scores[0] - _READ_MARGIN]
            read = list(dict.fromkeys([*told, *near]))[:_MOST_READ]
            if rows := self._rows_named_in(near[0]):
                read, told = [near[0], *rows], []
            words = "\n\n".join(one.passage for one in read)
            choice = self._scorer.choose(plan.question, options, words)
            basis = [one for one in told if self._scorer.choose(plan.question, options, one.reply) == choice]
            clear = [one for one in read if one.scores[0] >= FOUND or (plan.pointer and plan.spoken)]
            basis = basis or [one for one in clear if agree(one.passage, choice)]
            return Conclusion(choice, basis, f'The words favour "{choice}".', found=bool(basis))
        if not voters:
            leaning = self._scorer.weigh(plan.question, options, None, self._pictures)
            return Conclusion(options[np.argmax(leaning)], [], "There is nothing to go on.", found=False)
        # As probabilities, so that one frame's scorn for an option cannot outweigh all the rest.
        votes = np.exp([np.add(one.votes, one.scores[0]) for one in voters]).sum(axis=0)
        choice, share = options[votes.argmax()], votes.max() / votes.sum()
        basis = [one for one in self._backed if one.reply == choice][:1]
        reason = f'The frames give {share:.0%} of their vote to "{choice}".'
        return Conclusion(choice, basis, reason, bool(basis and share >= calibration.SURE_OF_CHOICE))

    def _rows_named_in(self, said: Finding) -> list[Finding]:
        """Speech may only name the row that holds an option, as a town does on a board of departures."""
        known = " ".join([self._plan.question, *self._plan.options])
        names = " ".join(word for word in query_terms(said.text) if not share_in(known, word))
        return [
            frame.model_copy(update={"passage": row, "text": row, "scores": said.scores, "reply": ""})
            for frame in self._findings
            for row in frame.text.split(ROW_MARK)
            if said.spoken and not frame.spoken and share_in(row, names)
            if any(share_in(row, option) == 1 for option in self._plan.options)
        ][:1]

    @property
    def _is_in_words(self) -> bool:
        """Whether speech is clearly about the question, so that a frame should not overrule it."""
        is_asked_for = self._plan.spoken and any(one.spoken for one in self._words)
        return is_asked_for or any(
            one.scores[0] >= FOUND
            for one in self._words[:1]
            if self._plan.spoken is not False or not one.spoken
        )

    @property
    def _pictures(self) -> list[bytes]:
        return [picture.jpeg for picture in self._given.question.images]

    def _leads(self) -> Iterator[Citation]:
        """Words that are on the subject, then pictures. Neither kind takes every place."""
        plan = self._plan
        if plan.kind is Kind.OUTLINE:  # No frame is likelier than another, so they are spread out.
            parts = np.array_split(np.arange(len(self._findings)), MAX_LEADS)
            yield from (self._cite(self._findings[part[len(part) // 2]]) for part in parts if len(part))
            return
        targets = range(1 if plan.kind is Kind.NEIGHBOUR else len(plan.targets))

        def in_turn(findings: Sequence[Finding]) -> list[Finding]:
            """The best for each target, then the second best."""
            return list(filter(None, chain(*zip_longest(*(ranked(findings, target) for target in targets)))))

        words = in_turn([one for one in self._findings if one.source != "picture"])
        clear = [self._cite(one) for one in words if max(one.scores) >= FOUND or (plan.spoken and one.spoken)]
        hits = [hit for hit in self._hits if plan.kind is not Kind.NEIGHBOUR or hit.query == plan.targets[0]]
        screens = list(map(self._cite_hit, best_moments(hits, "text", least=0.5)[:1]))
        pictures = list(map(self._cite_hit, best_moments(hits, "picture")))
        pictures += map(self._cite, in_turn([one for one in self._findings if one.source == "picture"]))
        weak = list(map(self._cite, words))
        leads: list[Citation] = []
        for lead in [*clear[:2], *screens, *pictures[:2], *weak[:1], *pictures, *weak]:
            middle = ((lead.start + lead.end) / 2,) * 2
            if len(leads) < MAX_LEADS and all(gap(middle, (one.start, one.end)) for one in leads):
                leads.append(lead)
        # A neighbour lies beside the moment that the question names.
        side = plan.place * _BESIDE_SECONDS * (plan.kind is Kind.NEIGHBOUR)
        for lead in leads:
            yield Citation(
                start=max(lead.start + min(side, 0), 0), end=lead.end + max(side, 0), note=lead.note
            )

    def _cite(self, finding: Finding) -> Citation:
        """A frame is too brief to play, so it is cited with the stretch in which the search found it."""
        start, end = finding.span
        around = [hit for hit in self._hits if hit.source != "speech" and hit.start <= start < hit.end]
        if around and not finding.spoken:
            hit = max(around, key=lambda hit: hit.score)
            # A picture's moment opens a second before its first frame, which may be in the shot before.
            start = min(start, max(hit.start + (hit.source == "picture"), start - _AROUND_SECONDS))
            end = min(hit.end, end + _AROUND_SECONDS)
        is_seen = finding.source == "picture" and finding.reply
        note = f"Seen here: {finding.reply}" if is_seen else finding.text
        note = note or f"The picture at {clock(finding.start)}."
        return Citation(start=round(start, 2), end=round(max(end, start + 1), 2), note=note)

    def _cite_hit(self, hit: SearchHit) -> Citation:
        note = excerpt(hit.text, QUOTE_CHARACTERS) or f"One of the closest pictures is at {clock(hit.time)}."
        return Citation(start=round(hit.start, 2), end=round(hit.end, 2), note=note)
