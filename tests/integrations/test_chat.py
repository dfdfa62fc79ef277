"""The graph behind Studio's chat tab. tests/graph/test_studio.py runs it on the real server."""

import shutil

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from support.folder import QUESTION, TALKS, FolderScript, combine, investigate, write_talk
from support.provider import SPECS, http_error
from support.script import Script, analyze, answer, call
from support.videos import make_video
from videoloop.errors import InputError
from videoloop.integrations.chat import build_chat
from videoloop.integrations.finder import Finder
from videoloop.integrations.mentions import read_message
from videoloop.runs.library import Library
from videoloop.runs.store import Home

NAMES = ["talk.mp4", "my talk.mp4", 'Bob\'s "big" day (2).MOV', "team meetings/one.mkv", "raw", "会议.mp4"]
THREAD = {"configurable": {"thread_id": "1"}}


@pytest.fixture
def read(tmp_path, monkeypatch):
    for name in [*NAMES, "docs/index.md"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))

    def read(text, has_video=True):
        video, question = read_message(
            text.replace("DIR", str(tmp_path)), Finder(Library.configured()), has_video
        )
        return video and video.removeprefix(f"{tmp_path}/"), question

    return read


def test_a_video_is_found_however_it_is_written(read):
    forms = ["{}", "DIR/{}", "~/{}", "./{}"]
    wraps = ["{}", '"{}"', "'{}'", "`{}`", "“{}”", "‘{}’", "<{}>", "**{}**"]
    for name in (name for name in NAMES if "." in name):
        for written in (wrap.format(form.format(name)) for form in forms for wrap in wraps):
            assert read(written) == (name, "")
            for text in (f"{written} What's it?", f"{written}: What's it?", f"What's it?\r\n{written}\n"):
                assert read(text) == (name, "What's it?"), text
            assert read(f"What's Bob's role in {written}?") == (name, "What's Bob's role in the video?")


@pytest.mark.parametrize(
    ("text", "video", "question"),
    [
        (r"DIR/my\ talk.mp4 Who?", "my talk.mp4", "Who?"),
        ("file://DIR/my%20talk.mp4 Who?", "my talk.mp4", "Who?"),
        ("In talk.mp4, who?", "talk.mp4", "In the video, who?"),
        ("会议.mp4里有谁？", "会议.mp4", "里有谁？"),
        ("DIR/raw Who?", "raw", "Who?"),
        ("~/team meetings Who objected?", "team meetings", "Who objected?"),
        ('Who objected in "team meetings/"?', "team meetings", "Who objected in the videos?"),
        ("Who is in https://a.test/watch?v=1&t=2?", "https://a.test/watch?v=1&t=2", "Who is in the video?"),
        ("[a talk](https://a.test/A_(b).mp4) Who?", "https://a.test/A_(b).mp4", "Who?"),
        ("<https://a.test/v>, who?", "https://a.test/v", "who?"),
        # What is missing is returned as typed, and never taken for another file.
        ("DIR/old/my talk.mp4 Who?", "old/my talk.mp4", "Who?"),
        ('"your talk.mp4" Who?', "your talk.mp4", "Who?"),
        ("Who is in tlak.mp4?", "tlak.mp4", "Who is in the video?"),
        (r"C:\Users\Ana\old talk.mp4 Who?", r"C:\Users\Ana\old talk.mp4", "Who?"),
    ],
)
def test_other_ways_to_name_one(read, text, video, question):
    assert read(text) == (video, question)


def test_a_question_is_not_taken_for_a_name(read):
    for text in [
        'Who says "team meetings", and/or raw / docs?',
        "What does /api/users return, and what is in docs/ at 1/2?",
        "Does she prefer .mp4 or *.mkv files to x.tsx?",
        "'" * 20_000 + " a/b.c" * 4000,
    ]:
        assert read(text) == (None, text)
    assert read("team meetings", has_video=False) == ("team meetings", "")
    with pytest.raises(InputError, match="one video at a time"):
        read("Compare talk.mp4 with 'my talk.mp4'.")


@pytest.fixture
def say(provider, videos, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("VIDEOLOOP_FOLDERS", str(videos))
    provider.script = Script([analyze(timestamps=[12]), answer("A ferry", (11, 13))])
    chat = build_chat(InMemorySaver())

    def say(content, **settings):
        given = (
            content if isinstance(content, Command) else {"messages": [{"role": "user", "content": content}]}
        )
        return chat.invoke(given, THREAD, context={"model": SPECS["openai"], **settings})["messages"][-1].text

    return say


def asked():
    """Each run's video, its question and those that it follows."""
    records = sorted((run.record() for run in Home.at().runs()), key=lambda record: record.created)
    return [(one.video.name, one.question, [past.question for past in one.earlier]) for one in records]


def test_later_messages_follow_up_until_another_video_is_named(say):
    answer, moments, receipt, footer = say("talk.mp4 One?").split("\n\n")
    assert (answer, moments) == ("A ferry", "- 0:11-0:13: proof") and "Looked at 1 frame" in receipt
    assert footer.startswith("About talk.mp4. Run `")
    assert "A follow-up on talk.mp4." in say([{"type": "text", "text": "Two?"}])
    say("'talk.mp4' Three?")
    assert say("trips/Harbour.MOV") == "What would you like to know about Harbour.MOV?"
    say("Four?")
    assert asked() == [
        ("talk.mp4", "One?", []),
        ("talk.mp4", "Two?", ["One?"]),
        ("talk.mp4", "Three?", ["One?", "Two?"]),
        ("Harbour.MOV", "Four?", []),
    ]


def test_mistakes_are_answered_and_lose_neither_the_question_nor_the_video(say, videos, site):
    assert say("Hello there").startswith("Name a video")
    assert say("One?").startswith("Which video is this about?")
    assert "Videos include" in say("tlak.mp4")
    assert say("talk.mp4").startswith("A ferry")
    (videos / "broken.mp4").write_text("Not a video.")
    picture = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}
    for content, message in [
        ("link.mp4 Who?", "outside the allowed folders"),
        ("broken.mp4 Who?", "is not a video"),
        (f"Is {site.url}/talk shown?", "VIDEOLOOP_ALLOW_URLS=1"),
        ([{"type": "text", "text": "Who?"}, picture], "Attachments are not read"),
        ("Why? " * 20_000, "over 50,000 characters"),
        (" ", "What would you like to know about talk.mp4?"),
    ]:
        assert message in say(content)
    assert "does not offer anthropic" in say("Who?", model="anthropic:claude")
    say("Two?")
    assert asked() == [("talk.mp4", "One?", []), ("talk.mp4", "Two?", ["One?"])] and site.requests == []


def test_what_a_failed_run_found_is_kept(say, provider):
    provider.script = Script([analyze(timestamps=[12]), http_error(401)])
    assert "Ask again" in say("talk.mp4 One?")
    provider.script = script = Script([answer("A ferry")])
    assert say("One?").startswith("A ferry") and "Finding of step 1." in script.history[0].section("memory")


def test_a_question_that_cannot_follow_starts_afresh(say, provider, videos):
    provider.script = Script([answer("Yes")])
    say("talk.mp4 One?")
    shutil.move(make_video(videos / "new.mp4", 2), videos / "talk.mp4")
    say("Two?")
    say("Three?", mode="native")
    assert [earlier for *_, earlier in asked()] == [[], [], []]


def test_a_failure_before_any_step_leaves_the_last_answer_to_follow(say, provider):
    say("talk.mp4 One?")
    provider.script = Script([http_error(401)])
    assert "Ask again" not in say("Two?")
    provider.script = Script([answer("Yes")])
    say("Three?")
    assert asked()[-1] == ("talk.mp4", "Three?", ["One?"])


def test_a_folder_is_asked_and_then_one_of_its_videos(say, provider, videos, minute, stand_ins):
    for name, words in TALKS.items():
        write_talk(videos / "my talks" / name, minute, words)
    provider.script = FolderScript()
    assert say(f"{videos}/my talks {QUESTION}", index_wait=0).split("\n\n")[1:4] == [
        "- harbour/north.mp4, 0:50-0:54 (heard): proof\n- harbour/south.mp4, 0:50-0:54 (heard): proof",
        "Found in: harbour/north.mp4, harbour/south.mp4",
        "Not opened: bakery.mp4",
    ]
    assert "A follow-up on my talks." in say("And the last ferry?", index_wait=0)
    alone = say("What about harbour/south.mp4?", index_wait=0)
    assert alone.startswith("At noon.\n\n- 0:50-0:54 (heard)") and "About south.mp4." in alone


def test_nothing_found_in_a_folder_speaks_only_for_the_opened_videos(
    say, provider, videos, minute, stand_ins
):
    write_talk(videos / "talks/bakery.mp4", minute, TALKS["bakery.mp4"])
    provider.script = FolderScript(investigate(1), combine("No ferry.", found=False))

    assert say(f"{videos}/talks {QUESTION}", index_wait=0).startswith(
        "Not found in what was seen and read of the videos that were opened"
    )


def test_a_pause_waits_for_its_reply(say):
    assert say("talk.mp4 One?", pause_before_answer=True) == "talk.mp4 One?"
    assert say(Command(resume="approve")).startswith("A ferry")


def test_an_answer_stays_text(say, provider):
    provider.script = Script([call("answer", answer=r"![a](b) \[c](d) <img>", found=False)])
    assert say("talk.mp4 One?").split("\n\n")[:2] == [
        "Not found in what was seen and read.",
        r"!\[a](b) \\\[c](d) \<img>",
    ]
