"""The tools that need no key, through the MCP client."""

import asyncio
import base64
import io
import json
import threading

import numpy as np
import pytest
from PIL import Image

from support.encoders import film
from support.mcp import call, in_process
from support.process import wait_until
from support.videos import read_time
from videoloop.integrations import service
from videoloop.integrations.base import PAGE_BYTES
from videoloop.integrations.frames import ShownFrame, within_one_reply
from videoloop.runs.store import Home
from videoloop.utils.text import clock


@pytest.fixture
def use(videos):
    return lambda tool, **arguments: call(in_process(videos), tool, **arguments)


def subtitle(video, *cues):
    """Each cue is a start, and words that last two seconds."""
    blocks = [f"0{clock(start)}.000 --> 0{clock(start + 2)}.000\n{words}" for start, words in cues]
    video.with_suffix(".vtt").write_text("\n\n".join(["WEBVTT", *blocks]))


def images(reply):
    return [base64.b64decode(block.data) for block in reply.content if block.type == "image"]


def test_a_search_covers_the_folders_and_nothing_else(use, videos, stand_ins):
    subtitle(videos / "talk.mp4", (2, "Welcome."), (50, "The ferry leaves at nine."))
    subtitle(videos / "trips" / "Harbour.MOV", (20, "A small boat."))
    subtitle(videos / "door" / "secret.mp4", (5, "The secret ferry."))
    (videos / "broken.mp4").write_text("Not a video.")

    def found(**more):
        reply = use("search_videos", query="ferry", sources=["speech"], **more).structured_content
        return [moment["video"].removeprefix(f"{videos}/") for moment in reply["moments"]], reply

    names, reply = found()
    assert names == ["talk.mp4", "trips/Harbour.MOV"] and "leaves at nine" in reply["moments"][0]["text"]
    door, link, note = reply["warnings"]
    assert "door" in door and "link.mp4" in link and reply["notes"] == reply["warnings"]
    assert "broken.mp4: Not searched." in note
    assert found(video="trips")[0] == ["trips/Harbour.MOV"]
    assert found(video="talk.mp4", end=30)[0] == []
    assert (found(limit=1)[0], found(limit=1)[1]["next_offset"]) == (names[:1], 1)
    assert (found(limit=1, offset=1)[0], found(offset=1)[1]["next_offset"]) == (names[1:], None)
    assert Home.at().runs() == []


def test_all_gives_every_occurrence_in_order_and_counts_them(use, videos, stand_ins):
    subtitle(
        videos / "talk.mp4", *((start, "The ferry." if start % 4 else "Tea.") for start in range(0, 58, 2))
    )
    reply = use("search_videos", query="ferry", video="talk.mp4", sources='["speech"]', all=True, offset=1)

    assert [moment["start"] for moment in reply.structured_content["moments"]] == list(range(6, 58, 4))
    assert reply.structured_content["count"] == 14 and "14 occurrences in all" in reply.content[0].text


def test_a_hit_leads_to_its_frame(use, videos, stand_ins):
    film(videos / "film.mp4", 40, [(20, 26, "red")])
    reply = use("search_videos", query="a red wall", video="film.mp4")
    [hit] = reply.structured_content["moments"]
    assert hit["source"] == "picture" and f"best at {hit['time']:g} s" in reply.content[0].text
    [jpeg] = images(use("get_frames", video=hit["video"], timestamps=[hit["time"]]))
    red, green, _ = Image.open(io.BytesIO(jpeg)).getpixel((90, 50))
    assert red > 200 > 50 > green


@pytest.fixture
def held_index(videos, stand_ins, monkeypatch):
    """A film of three parts, whose indexing waits at its first picture."""
    film(videos / "film.mp4", 250, [(130, 136, "blue"), (242, 248, "red")], fps=1)
    begun, released, encode = threading.Event(), threading.Event(), stand_ins.images
    monkeypatch.setattr(stand_ins, "images", lambda jpegs: (begun.set(), released.wait(60), encode(jpegs))[2])
    yield begun, released
    released.set()


RED = {"query": "a red wall", "video": "film.mp4", "sources": ["picture"]}


async def give_up(client, begun):
    first = asyncio.create_task(client.call_tool("search_videos", RED))
    await asyncio.to_thread(begun.wait, 60)
    first.cancel()
    await asyncio.gather(first, return_exceptions=True)
    await client.call_tool("list_videos")  # Its reply shows that the server has had the cancellation.


@pytest.mark.parametrize("calls_again", ["at once", "later"])
def test_indexing_goes_on_after_a_timeout_and_is_done_once(videos, stand_ins, held_index, calls_again):
    begun, released = held_index

    async def note(count, total, message):
        released.set()

    async def session():
        async with (client := in_process(videos)):
            await give_up(client, begun)
            if calls_again == "later":
                released.set()
                await asyncio.to_thread(wait_until, lambda: "red" in stand_ins.seen, 30)
            found = await client.call_tool("search_videos", RED, progress_callback=note)
            await asyncio.to_thread(wait_until, lambda: not client.server._service._calls, 30)
            return found

    assert 242 <= asyncio.run(session()).structured_content["moments"][0]["time"] < 248
    joined = sorted(stand_ins.seen)
    stand_ins.seen.clear()
    Home.at().clear_cache()
    call(in_process(videos), "search_videos", **RED)
    # Two calls at once may share out the parts, and then each meets the green background for itself.
    shared = [sorted([*stand_ins.seen, "green"])] if calls_again == "at once" else []
    assert joined in [sorted(stand_ins.seen), *shared]


def test_indexing_stops_when_nobody_calls_again(videos, stand_ins, held_index, monkeypatch):
    monkeypatch.setattr(service, "GRACE_SECONDS", 0)
    begun, released = held_index

    async def session():
        async with (client := in_process(videos)):
            await give_up(client, begun)
            released.set()
            await asyncio.to_thread(wait_until, lambda: not client.server._service._calls, 30)

    asyncio.run(session())
    assert "red" not in stand_ins.seen


@pytest.mark.parametrize("words", ["The ferry leaves at nine", "渡轮九点开" * 30])
def test_the_pages_of_a_transcript_are_small_and_lose_no_line(use, videos, words):
    said = [f"{words} {number}" for number in range(6000 // len(words) * 2)]
    subtitle(videos / "talk.mp4", *((number // 300, f"<v Ana>{line}") for number, line in enumerate(said)))
    read, offset, pages = [], 0, 0
    while offset is not None:
        reply = use("read_transcript", video="talk.mp4", offset=offset)
        page, pages = reply.structured_content, pages + 1
        assert len(json.dumps(page["cues"], ensure_ascii=False, separators=",:").encode()) < 1.05 * PAGE_BYTES
        offset = page["next_offset"]
        assert (f"offset={offset}." in reply.content[0].text) == (offset is not None)
        read += [(cue["speaker"], cue["text"]) for cue in page["cues"]]
    assert pages > 1 and sorted(read) == sorted(("Ana", line) for line in said)


def test_a_range_of_the_transcript_keeps_the_players_times(use, videos):
    subtitle(videos / "talk.mp4", (2, "Welcome."), (50, "<v Ana>The ferry leaves."))
    reply = use("read_transcript", video="talk.mp4", start="0:30")
    assert reply.content[0].text.splitlines()[1:] == ["[50-52] Ana: The ferry leaves."]
    assert reply.structured_content["duration"] == 60


def test_words_are_read_and_searched_by_speaker(use, videos, stand_ins):
    subtitle(videos / "talk.mp4", (2, "<v Ana Díaz>Take the ferry."), (50, "<v Bo>The ferry is late."))
    read = use("read_transcript", video="talk.mp4", speaker="ana").structured_content["cues"]
    assert read == [{"start": 2, "end": 4, "text": "Take the ferry.", "speaker": "Ana Díaz"}]
    [hit] = use("search_videos", query="ferry", speaker="Bo").structured_content["moments"]
    assert hit["text"] == "Bo: The ferry is late."
    for tool, more in [("read_transcript", {}), ("search_videos", {"query": "ferry"})]:
        assert (
            "The speakers are: Ana Díaz; Bo."
            in use(tool, video="talk.mp4", speaker="Cy", **more).content[0].text
        )


def test_frames_come_after_their_labels_and_without_structured_content(use):
    reply = use("get_frames", video="talk.mp4", timestamps='[12, "0:52", 99]', count=None, crop="")
    assert reply.structured_content is None and "No frame at 99 s" in reply.content[0].text
    assert [block.text for block in reply.content[1::2]] == ["Frame at 12 s (0:12):", "Frame at 52 s (0:52):"]
    assert list(map(read_time, images(reply))) == [12, 52]
    spread = use("get_frames", video="talk.mp4", start=20, end=36, count=4)
    assert list(map(read_time, images(spread))) == [22, 26, 30, 34]
    assert len(images(use("get_frames", video="talk.mp4", sampling="distinct"))) == 8
    [cropped] = images(use("get_frames", video="talk.mp4", start=5, end=5, crop=[0, 0, 0.5, 1]))
    assert Image.open(io.BytesIO(cropped)).width * 2 == Image.open(io.BytesIO(images(reply)[0])).width


def test_distinct_frames_of_a_small_range_index_no_more_than_it(use, home):
    def indexes_after(start, end):
        reply = use("get_frames", video="talk.mp4", sampling="distinct", start=start, end=end, count=3)
        assert [start <= read_time(image) <= end for image in images(reply)] == [True] * 3
        return {path.name for path in home.rglob("*.bin") if "shots-" in str(path)}

    assert indexes_after(20, 30) == {"20.000-30.000.bin"}
    assert indexes_after(5, 55) == indexes_after(40, 50) == {"20.000-30.000.bin", "shots-v7.bin"}


def test_busy_frames_shrink_to_a_reply_of_one_megabyte():
    noise = io.BytesIO()
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (432, 768, 3), np.uint8)).save(noise, "JPEG")
    frames = [ShownFrame(str(number), noise.getvalue()) for number in range(8)]
    assert sum(len(frame.encoded) for frame in frames) > 10**6
    fitted = within_one_reply(frames)
    assert len(fitted) == 8 and 300_000 < sum(len(frame.encoded) for frame in fitted) < 10**6


def test_an_allowed_url_is_named_without_its_secret(videos, site, stand_ins):
    given = {"query": "ferry", "video": f"{site.url}/talk?signature=sesame", "sources": ["speech"]}
    reply = call(in_process(videos, allow_urls=True), "search_videos", **given)
    assert reply.structured_content["moments"][0]["video"] == f"{site.url}/talk"
    assert "sesame" not in reply.model_dump_json()


def test_a_query_keeps_the_lines_that_match_and_their_neighbours(use, videos):
    words = ["Welcome.", "Sit down.", "Ferries leave at nine.", "Be early.", "Tea is free.", "Goodbye."]
    subtitle(videos / "talk.mp4", *zip(range(0, 60, 10), words, strict=True))

    reply = use("read_transcript", video="talk.mp4", query="ferry")
    assert [cue["text"] for cue in reply.structured_content["cues"]] == words[1:4]
    assert "1 of 6 lines match" in reply.content[0].text
    assert "Try other words" in use("read_transcript", video="talk.mp4", query="train").content[0].text


def test_sheets_hold_more_frames_in_fewer_pictures(use):
    reply = use("get_frames", video="talk.mp4", sheet=True, timestamps=list(range(20)))

    assert reply.content[0].text.startswith("20 frames") and len(images(reply)) == 2
    assert [block.text for block in reply.content[1::2]] == ["Sheet, 0-11 s:", "Sheet, 12-19 s:"]


def test_the_list_tells_length_words_and_index_without_reading_new_files(use, videos, stand_ins, monkeypatch):
    subtitle(videos / "talk.mp4", (50, "The ferry leaves at nine."))
    (videos / "broken.mp4").write_text("Not a video.")

    def facts():
        broken, *others = use("list_videos").structured_content["details"]
        assert "is not a video" in broken["error"]
        return [(one["duration"], one["words"], one["indexed"]) for one in others]

    assert facts() == [(60, "subtitles", []), (60, "none", [])]
    assert not (Home.at().cache / "fingerprints").exists()
    use("search_videos", query="ferry", video="talk.mp4", sources=["speech"])
    assert facts() == [(60, "subtitles", ["speech"]), (60, "none", [])]
    monkeypatch.setattr("videoloop.integrations.listing.PATIENCE_SECONDS", 0)
    assert "The last 3 were not examined" in use("list_videos").content[0].text


def test_mistakes_say_what_to_do(videos, site):
    (videos / "empty").mkdir()
    (videos / "trips" / "Harbour.srt").symlink_to(videos / "door" / "words.srt")
    (videos / "door" / "words.srt").write_text("1\n00:00:02,000 --> 00:00:03,000\nCANARY\n")
    talk = {"video": "talk.mp4"}
    cases = [
        (tool, {"video": video, **more}, message)
        for tool, more in [("search_videos", {"query": "a"}), ("read_transcript", {}), ("get_frames", {})]
        for video, message in [
            ("link.mp4", "outside the allowed folders"),
            ("door", "outside the allowed folders"),
            ("../videos-private/secret.mp4", "outside the allowed folders"),
            (f"{site.url}/talk", "URLs are not allowed"),
            ("tlak.mp4", "Videos include"),
            ("notes.txt", "is not a video"),
        ]
    ]
    cases += [
        ("search_videos", {"query": " "}, "query is empty"),
        ("search_videos", {"query": "a", "video": "empty"}, "no video or sound file"),
        ("search_videos", {"query": "a", "sources": ["sound"]}, "'picture', 'speech' or 'text'"),
        ("search_videos", {"query": "a", "limit": 1000}, "less than or equal to 30"),
        ("search_videos", {"query": "a", "start": 9, "end": 3}, "range is empty"),
        ("read_transcript", talk, "neither subtitles nor sound"),
        ("read_transcript", {"video": "trips/Harbour.MOV"}, "outside the folders"),
        ("read_transcript", {**talk, "start": 61}, "the video is 60 s long"),
        ("get_frames", {"video": "trips"}, "folder"),
        ("get_frames", {**talk, "timestamps": [99]}, "past the end"),
        (
            "get_frames",
            {**talk, "timestamps": list(range(17))},
            "up to 16 frames, or for up to 48 with sheet",
        ),
        ("get_frames", {**talk, "timestamps": [1], "end": 5}, "not both"),
        ("get_frames", {**talk, "start": 9, "end": 3}, "ends before it starts"),
        ("get_frames", {**talk, "crop": [0, 0, 640, 360]}, "fractions"),
    ]

    async def session():
        async with in_process(videos) as client:
            for tool, given, message in cases:
                reply = await client.call_tool(tool, given)
                assert reply.is_error and message in reply.content[0].text, (tool, given)

    asyncio.run(session())
    assert site.requests == []
