"""A run with leads and its follow-up, as format 2 stored them."""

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
