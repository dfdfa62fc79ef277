"""Runs as formats 2 and 3 stored them."""

from support.script import Script, answer
from support.stored import command, restore
from videoloop import resume


def test_the_leads_are_kept_and_reported(home, tmp_path):
    restore("runs-format-2", home)
    result = resume("first")
    assert (result.found, [(lead.start, lead.note) for lead in result.leads]) == (False, [(4, "A hull")])
    command("report", "first", "-o", tmp_path / "page.html")
    assert "A hull" in (tmp_path / "page.html").read_text()


def test_the_follow_up_goes_on_within_its_range(home, provider):
    restore("runs-format-2", home)
    script = provider.script = Script([None, answer("Yellow", (11, 13))])
    result = resume("follow-up", base_url=provider.url)

    assert (result.answer, result.steps, result.evidence[0].seen) == ("Yellow", 2, True)
    assert "Its leads: 4-6 s A hull" in script.history[0].text
    assert "It is only about 2-20 s" in script.history[0].text
    assert not script.sent_to("checker") and result.coverage is not None  # It began without a check.


def test_a_checked_answer_keeps_its_support_its_receipt_and_its_briefing(home):
    restore("runs-format-3", home)
    result = resume("checked")
    assert (result.evidence[0].support, result.coverage.frames) == ("supports", 10)
    assert command("show", "checked")["briefing"]["summary"].startswith("briefing: 10 frames, 1 line")


def test_queued_calls_go_on_and_a_contradicted_answer_is_not_sent_back_again(home, provider):
    restore("runs-format-3", home)
    script = provider.script = Script([None, None, None, answer("Red")])
    result = resume("sent-back", base_url=provider.url)

    assert [sent.section("request") for sent in script.sent_to("analyst")] == ["First?", "Second?"]
    assert (result.steps, result.found, result.leads[0].support) == (4, False, "contradicts")
