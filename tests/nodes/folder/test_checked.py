"""A folder's answer says how well it is backed, and how much was covered."""

import pytest

from support.folder import FolderScript, combine, investigate, read_and_answer
from support.script import Script, analyze, answer, call, transcribe, verdicts
from videoloop.wording import not_found

NORTH, SOUTH = (2, 50, 54), (3, 50, 54)


def checking(verdict_on):
    """Each video cites only what it heard. `verdict_on` is given the answer and a citation's text."""

    def check(sent):
        cited = sent.text.split("\nCitation ")[1:]
        return verdicts(*(verdict_on(sent.section("answer"), one) for one in cited))(sent)

    return Script(lambda sent: transcribe() if sent.step == 1 else answer("Then.", (50, 54)), checker=check)


def against_noon(claimed, cited):
    return "contradicts" if "at noon" in cited else "supports"


def against_midnight(claimed, cited):
    return "contradicts" if "midnight" in claimed else "supports"


def test_a_complete_answer_goes_back_once_for_its_unopened_matches(ask_talks):
    steps = investigate(2), combine("One.", NORTH, complete=True), investigate(3)
    result = ask_talks(script := FolderScript(*steps, combine("Two.", NORTH, SOUTH, complete=True)))

    assert "were not investigated: 3." in script.asked[2].section("steps")
    assert (result.answer, result.complete) == ("Two.", True)
    assert not any("There may be more" in warning for warning in result.warnings)


def test_if_it_stands_by_the_claim_the_result_says_what_was_left_out(ask_talks):
    result = ask_talks(script := FolderScript(investigate(2), combine("One.", NORTH, complete=True)))

    assert (len(script.asked), result.found, result.complete) == (3, True, False)
    assert "There may be more in videos that were not opened: harbour/south.mp4." in result.warnings


def test_an_answer_that_makes_no_such_claim_is_not_sent_back(ask_talks):
    result = ask_talks(script := FolderScript(investigate(2), combine("One.", NORTH)))

    assert (len(script.asked), result.complete) == (2, None)


@pytest.mark.parametrize(("spoken", "complete"), [(True, True), (False, False)])
def test_that_nothing_is_there_needs_each_video_covered(ask_talks, spoken, complete):
    nothing = Script([transcribe(), call("answer", thought="No.", answer="None.", found=False)])
    claim = combine("Never.", found=False, complete=True, spoken=spoken)
    result = ask_talks(FolderScript(investigate(1, 2, 3), claim, videos=nothing))

    assert result.complete is complete
    assert any("not searched in full: bakery.mp4" in warning for warning in result.warnings) is not complete


def test_each_citation_has_its_support(ask_talks):
    videos = checking(lambda claimed, cited: "unclear" if "at nine" in cited else "supports")
    result = ask_talks(script := FolderScript(videos=videos), check=True)

    assert [(cited.support, cited.reason) for cited in result.evidence] == [
        ("unclear", "It unclear."),
        ("supports", "It supports."),
    ]
    assert "proof (unclear: It unclear.)" in script.asked[-1].section("findings")


def test_an_answer_on_contradicted_evidence_is_never_found(ask_talks):
    result = ask_talks(script := FolderScript(videos=checking(against_noon)), check=True)

    assert "Withdrawn, because a check" in script.asked[-1].section("findings")
    assert (result.found, result.evidence) == (False, [])
    assert (result.leads[0].video.name, result.leads[0].support) == ("south.mp4", "contradicts")
    assert "own evidence contradicts it" in not_found(result.leads)


def test_an_answer_that_leaves_that_evidence_out_stands(ask_talks):
    script = FolderScript(investigate(2, 3), combine("Nine.", NORTH), videos=checking(against_noon))

    assert ask_talks(script, check=True).found


@pytest.mark.parametrize(("second", "found"), [("At nine.", True), ("At midnight.", False)])
def test_an_answer_that_misreports_its_findings_goes_back_once(ask_talks, second, found):
    steps = investigate(2), combine("At midnight.", NORTH), combine(second, NORTH)
    result = ask_talks(script := FolderScript(*steps, videos=checking(against_midnight)), check=True)

    assert "50-54 s, contradicts" in script.asked[2].section("steps")
    assert (result.found, result.usage.calls) == (found, script.calls)
    assert script.videos.sent_to("checker")[1].images


def test_an_answer_whose_own_check_fails_is_not_called_checked(ask_talks):
    videos = checking(lambda claimed, cited: "supports" if claimed == "Then." else "no verdict")
    result = ask_talks(FolderScript(videos=videos), check=True)

    assert [cited.support for cited in result.evidence] == [None, None]
    assert any(warning.startswith("The answer could not be checked.") for warning in result.warnings)


def test_a_sweep_does_not_rule_out_what_an_unread_transcript_may_hold(ask_talks):
    nothing = Script([analyze(count=30), call("answer", thought="No.", answer="None.", found=False)])
    claim = combine("Never.", found=False, complete=True)

    assert ask_talks(FolderScript(investigate(1, 2, 3), claim, videos=nothing)).complete is False


def test_its_coverage_is_that_of_the_opened_videos(ask_talks):
    def look(sent):
        times = [10, 30, 50] if "north" in sent.text else [25]
        return analyze(timestamps=times) if sent.step == 1 else read_and_answer(sent)

    result = ask_talks(FolderScript(investigate(2, 3), combine(found=False), videos=Script(look)))

    assert (result.coverage.frames, result.coverage.longest_gap) == (4, 35)
