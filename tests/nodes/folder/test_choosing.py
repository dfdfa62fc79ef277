"""What a folder's videos are chosen by, and what the answer says of those that were not."""

import pytest

from support.encoders import film
from support.folder import FolderScript, combine, investigate, lock, write_talk
from support.script import Script, answer, call, transcribe
from videoloop.index.names import HINTED, NAMED, looked_for, name_score
from videoloop.nodes.folder.state import FolderState


@pytest.mark.parametrize(
    ("name", "question", "score"),
    [
        ("video.mp4", "Which video shows a dog?", 0),
        ("Screen Recording.mov", "Which screen recording has the error?", 0),
        ("meeting.mp4", "In which meeting was it agreed?", 0),
        ("final.mp4", "What is the final score?", HINTED),
        ("a/video.mp4", "What happens in Video.mp4?", NAMED),
        ("video.mp4", "What happens in my-video.mp4?", 0),
        ("lecture_03.mp4", "What is lecture 03 about?", NAMED),
        ("budget-review.mkv", "Who chaired the budget review?", NAMED),
    ],
)
def test_a_name_counts_as_far_as_it_picks_out_a_file(name, question, score):
    assert name_score(name, question) == score


def test_which_video_is_no_part_of_what_is_looked_for(ask_talks, talks, minute):
    write_talk(talks / "video.mp4", minute, "This video shows nothing.")
    ask_talks(script := FolderScript(investigate(1), combine()), question="Which video shows bread?")

    assert script.asked[0].section("leads").startswith("[1] bakery.mp4")
    assert "video.mp4" not in script.asked[0].section("leads")
    assert all(looked_for(whole) == whole for whole in ["Which video?", "What film did she recommend?"])


def test_videos_that_matched_and_stayed_closed_are_counted(ask_talks, talks, minute, monkeypatch):
    monkeypatch.setattr("videoloop.models.folder.LEADS_SHOWN", 1)
    monkeypatch.setattr("videoloop.models.folder.LISTED", 1)
    write_talk(talks / "west.mp4", minute, "The ferry leaves at ten.")
    script = FolderScript(call("search", query="bread"), investigate(3), combine("One."))
    result = ask_talks(script)

    leads = script.asked[0].section("leads")
    assert leads.startswith("3 videos matched.") and leads.endswith("and 1 more that are not listed.")
    assert "Not investigated: 3 videos that a search matched." in script.asked[-1].text
    assert (
        "A search also matched 3 videos that no run opened, so a count or a list may be incomplete: "
        "bakery.mp4, west.mp4, harbour/south.mp4."
    ) in result.warnings


def test_a_complete_answer_has_no_such_warning_but_names_a_locked_folder(ask_talks, talks, monkeypatch):
    locked = lock(talks / "locked", monkeypatch)
    result = ask_talks(FolderScript())
    assert locked in result.warnings and not any("also matched" in one for one in result.warnings)


def test_by_default_no_video_is_chosen_by_its_name_alone(play, tmp_path, stand_ins, monkeypatch):
    monkeypatch.setattr("videoloop.index.build._PICTURE_COST", 100)
    (folder := tmp_path / "films").mkdir()
    film(folder / "a.mp4", 4, [])
    film(folder / "b.mp4", 4, [(0, 4, "red")])
    monkeypatch.setattr("videoloop.index.build._TEXT_COST", 100)

    def ask(question="red things", **settings):
        script = FolderScript(investigate(2), combine(), videos=Script([answer()]))
        return play(script, question, folder, **settings).warnings, script.asked[0]

    warnings, sent = ask(index_wait=0)
    assert "Judged by name alone, and neither searched nor opened: a.mp4." in warnings
    assert "a.mp4, 0:04, not searchable" in sent.section("videos")
    ask("What is in b.mp4?")
    assert not stand_ins.seen

    warnings, sent = ask()
    assert sent.section("leads").startswith("[2] b.mp4\n- ")
    assert not any("name alone" in warning for warning in warnings)


def test_a_folder_that_finds_nothing_offers_each_videos_best_leads(ask_talks, talks):
    moments = [{"start": start, "end": start + 2, "note": "Maybe."} for start in (50, 10)]
    unsure = Script([transcribe(), call("answer", answer="Unclear.", evidence=moments, found=False)])
    result = ask_talks(FolderScript(investigate(3, 2), combine("Unclear.", found=False), videos=unsure))

    assert not result.found and not result.evidence
    assert [(lead.video, lead.start) for lead in result.leads] == [
        (talks / "harbour" / name, start)
        for name, start in [("south.mp4", 50), ("north.mp4", 50), ("south.mp4", 10)]
    ]


def test_a_checkpoint_that_has_its_ranking_as_leads_opens():
    stored = {"run_id": "a", "settings": {}, "leads": [{"number": 2, "score": 1, "moments": []}]}
    state = FolderState.load(stored)
    assert state.ranking[0].number == 2 and FolderState.load(state.dump() | {"leads": []}) == state
