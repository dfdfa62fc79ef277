import dataclasses

import pytest

from support.script import Script, answer, transcribe
from support.speech import ffmpeg
from videoloop.errors import InputError
from videoloop.media.cues import Cue
from videoloop.media.subtitles.find import find_subtitles
from videoloop.media.subtitles.sidecars import is_sidecar, sidecars
from videoloop.media.video.probe import open_video


def write(path, text, second=2):
    path.write_text(f"1\n00:00:0{second},000 --> 00:00:0{second},500\n{text}\n", encoding="utf-8")
    return path


@pytest.fixture
def make(tmp_path):
    """A six-second video with German audio and a track for each (text, language, disposition)."""

    def make(*tracks, name="talk.mkv", options=()):
        inputs = ["-f", "lavfi", "-i", "color=s=32x32:r=2:d=6", "-f", "lavfi", "-i", "sine=r=8000:d=6"]
        outputs = ["-map", "0", "-map", "1", "-metadata:s:a", "language=ger"]
        for n, (text, language, disposition) in enumerate(tracks):
            inputs += ["-i", write(tmp_path / f"input{n}.srt", text)]
            outputs += ["-map", n + 2, f"-metadata:s:s:{n}", f"language={language}"]
            outputs += [f"-disposition:s:{n}", disposition]
        ffmpeg(*inputs, *outputs, *options, tmp_path / name)
        return open_video(tmp_path / name, tmp_path / "cache")

    return make


def find(video, given=None, language=None, track=None):
    return find_subtitles(video, given, language=language, track=track)


def words(video, **choice):
    return find(video, **choice).cues[0].text


def test_the_given_file_then_a_sidecar_then_a_track_then_speech(make, tmp_path):
    assert find(make(name="plain.mkv")) is None
    video = make(("inside", "eng", "0"))
    found = find(video)
    assert (found.source, words(video)) == ("embedded subtitle track 1 (eng)", "inside")
    write(tmp_path / "talk.en.vtt", "beside")
    found = find(video)
    assert (found.source, words(video)) == ("subtitle file talk.en.vtt", "beside")
    assert words(video, given=write(tmp_path / "other.srt", "given")) == "given"


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mkv", "srt"), ("a.mkv", "ass"), ("a.mp4", "mov_text"), ("a.webm", "webvtt")]
)
def test_an_embedded_track_gives_plain_text(make, name, codec):
    video = make(("<i>Grüße,</i> 世界,\nagain", "eng", "0"), name=name, options=["-c:s", codec])
    assert find(video).cues == (
        Cue(pytest.approx(2, abs=0.02), pytest.approx(2.5, abs=0.02), "Grüße, 世界, again"),
    )


def test_a_track_is_on_the_players_clock_when_the_file_starts_late(make):
    video = make(("late", "eng", "0"), options=["-c:a", "flac", "-output_ts_offset", 100])
    assert find(video).cues == (Cue(2, 2.5, "late"),)


def test_a_track_is_extracted_once(make, tmp_path):
    video = make(("inside", "eng", "0"))
    assert words(video) == words(dataclasses.replace(video, path=tmp_path / "gone.mkv")) == "inside"


def test_a_language_is_found_under_any_of_its_names(make, tmp_path):
    video = make(("english", "eng", "default"), ("french", "fre", "0"), ("german", "ger", "0"))
    assert words(video) == "german"
    assert {words(video, language=name) for name in ("en", "eng", "en-US", "EN_gb")} == {"english"}
    assert {words(video, language=name) for name in ("fr", "fra", "fre")} == {"french"}
    for tag in ("pt", "pt-BR", "Spanish", "iw"):
        write(tmp_path / f"talk.{tag}.srt", tag)
    asked = ("pt-BR", "pt", "es", "he", "fr")
    assert [words(video, language=name) for name in asked] == ["pt-BR", "pt", "Spanish", "iw", "french"]


def test_a_language_that_is_not_there_means_untagged_subtitles_or_speech(make, tmp_path):
    video = make(("english", "eng", "default"))
    write(tmp_path / "talk.fr.srt", "french")
    assert find(video, language="ja") is None
    write(tmp_path / "talk.srt", "untagged")
    assert words(video, language="ja") == "untagged"
    assert words(video, language="en") == "english"
    with pytest.raises(InputError, match="'xx' is not a language"):
        find(video, language="xx")


def test_of_several_sidecars_the_spoken_language_wins_then_untagged_then_english(make, tmp_path):
    video = make()
    for name in ("talk.ar.srt", "talk.en.sdh.srt", "talk.mkv.SRT", "talk.de.vtt"):
        write(tmp_path / name, name)
        assert words(video) == name


def test_files_that_only_look_like_sidecars_are_passed_over(make, tmp_path):
    video = make()
    for name in ("talk.part2.srt", "talk2.srt", "talk.old.srt", "talk.en.forced.srt"):
        write(tmp_path / name, "not this video's transcript")
    (tmp_path / "talk.json").write_text('{"title": "A talk"}')
    (tmp_path / "talk.vtt").write_text("WEBVTT\n")
    assert find(video) is None


def test_a_name_full_of_patterns_finds_its_sidecar(make, tmp_path):
    video = make(name="v1.2 [a-z]* 講演.mkv")
    write(tmp_path / "v1.2 [a-z]* 講演.ja.srt", "found")
    assert words(video) == "found"


def test_an_unreadable_sidecar_is_reported_and_not_passed_over(make, tmp_path):
    video = make(("inside", "eng", "0"))
    (tmp_path / "talk.srt").write_text("1\n00:00:01,000 --> soon\nHello\n")
    with pytest.raises(InputError, match=r"talk\.srt: line 2"):
        find(video)


def test_a_forced_track_is_read_only_by_its_number(make, tmp_path):
    video = make(("a sign", "eng", "forced"))
    assert find(video) is None
    write(tmp_path / "talk.srt", "beside")
    found = find(video, track=1)
    assert (found.source, found.cues[0].text) == ("embedded subtitle track 1 (eng, forced)", "a sign")
    with pytest.raises(InputError, match=r"no text subtitle track 2\. It has: 1 \(eng\)"):
        find(video, track=2)


def test_subtitles_that_start_after_the_video_ends_are_refused(make, tmp_path):
    with pytest.raises(InputError, match="starts at 9 s, but the video ends at 6 s"):
        find(make(), given=write(tmp_path / "other.srt", "late", second=9))


def test_the_original_language_wins_over_its_machine_translations(make, tmp_path):
    video = make()
    for tag in ("en", "de", "ja-orig"):
        write(tmp_path / f"talk.{tag}.vtt", tag)
    assert (words(video), words(video, language="en")) == ("ja-orig", "en")


ZOOM, TEAMS = "GMT20260301-090000_Recording", "Plan-20260301_090000-Meeting Recording"


@pytest.mark.parametrize(
    ("video", "sidecar", "other"),
    [
        (ZOOM, f"{ZOOM}.transcript.vtt", f"{ZOOM}.cc.vtt"),
        (f"{ZOOM}_1920x1080", f"{ZOOM}.transcript.vtt", "GMT20260302-090000_Recording.vtt"),
        (f"{ZOOM}_avo_640x360", f"{ZOOM}.cc.vtt", f"{ZOOM}.chat.vtt"),
        (TEAMS, f"{TEAMS}-en-US.vtt", "Plan.vtt"),
        (TEAMS, "Plan.vtt", "Plan B.vtt"),
        (
            "Plan - 2026_03_01 - Recording",
            "Plan - 2026_03_01 - Transcript.vtt",
            "Plan - 2026_03_01 - Chat.sbv",
        ),
        (
            "a (2026-03-01 at 09_00 GMT-8)",
            "a (2026-03-01 at 09_00 GMT-8).lrc",
            "a (2026-03-01 at 09_00 GMT-8).sbv",
        ),
        ("talk", "talk_transcript.sbv", "talk-it.srt"),
        ("talk", "talk.wav.json", "talk.info.json"),
        ("talk", "talk.en.ttml", "talk.txt"),
    ],
)
def test_sidecars_as_tools_name_them(make, tmp_path, video, sidecar, other):
    write(tmp_path / sidecar, "right")
    write(tmp_path / other, "wrong")
    assert words(make(name=f"{video}.mkv")) == "right"


def test_a_transcript_that_could_belong_to_another_recording_is_passed_over(make, tmp_path):
    (tmp_path / "Plan-20260308_090000-Meeting Recording.mkv").touch()
    write(tmp_path / "Plan.vtt", "of which week?")
    assert find(make(name=f"{TEAMS}.mkv")) is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("in.vtt", "WEBVTT\n\n00:02.000 --> 00:03.000\n<v Ana>Hello\n"),
        ("in.ass", "[Script Info]\n[Events]\nDialogue: 0,0:00:02.00,0:00:03.00,Default,Ana,0,0,0,,Hello\n"),
    ],
)
def test_an_embedded_track_keeps_its_speakers(make, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    ffmpeg("-i", make().path, "-i", tmp_path / name, "-c", "copy", tmp_path / "both.mkv")
    assert words(open_video(tmp_path / "both.mkv", tmp_path / "cache")) == "Ana: Hello"


def test_a_bad_caption_is_named_in_the_result_and_the_rest_are_read(play, captions):
    captions.write_text(captions.read_text().replace("05,000", "O5,000"))
    script = Script([transcribe(), answer()])
    result = play(script, subtitles=captions)
    assert result.warnings[0].startswith("A caption of captions.srt is left out: line 2 has")
    assert script.observation(1).endswith("captions.srt.\n[50-54] The ferry leaves at nine.")


def test_a_text_file_beside_the_video_counts_only_if_it_is_a_transcript(make, tmp_path):
    video = make()
    (tmp_path / "talk.txt").write_text("[0:00] Introduction\n[0:02] Questions\n")
    assert find(video) is None
    (tmp_path / "talk.txt").write_text("[0:00-0:02] Hello\n")
    assert words(video) == "Hello"


def beside(folder, video, *names):
    for name in (video, *names):
        (folder / name).touch()
    return [path.name for path, _ in sidecars(folder / video)]


@pytest.mark.parametrize("other", ["interview.dan.mp4", "interview.dan.MOV", "interview.dan.m4a"])
def test_the_subtitles_of_a_video_with_a_longer_name_are_its_own(tmp_path, other):
    own = ["interview.dan.srt", "interview.dan.en.vtt"]
    assert beside(tmp_path, "interview.mp4", *own, "interview.da.srt") == ["interview.da.srt", *own]
    assert beside(tmp_path, other) == own
    assert beside(tmp_path, "interview.mp4", "interview.wav") == ["interview.da.srt"]


def test_another_video_claims_subtitles_in_any_case_and_a_films_own_sound_does_not(tmp_path):
    others = ["film.en.srt", "film.en.ac3", "film.dan.srt", "film.Dan.mp4"]
    assert beside(tmp_path, "film.mkv", *others) == ["film.en.srt"]


@pytest.mark.parametrize(
    ("video", "subtitles"), [("R\u00e9union", "Re\u0301union"), ("\u1112\u1161", "\ud558")]
)
def test_names_match_however_their_letters_are_composed(tmp_path, video, subtitles):
    assert len(beside(tmp_path, f"{video}.mp4", f"{subtitles}.Franc\u0327ais.srt")) == 1


def test_labels_as_subtitle_sites_write_them_name_their_languages(make, tmp_path):
    video = make()
    labels = {
        "zh": "chs CHT sc big5 简体 繁體中文 中文字幕 zh-Hans chs&eng zh&en 中英双语 jpsc",
        "en": "chs&eng zh&en CHS_ENG 简英 简体&英文 eng+fre",
        "de": "Deutsch",
        "es": "Español Espanol es-419",
        "pt": "Português(Brasil)",
        "ru": "Русский",
        "ja": "日本語 jp",
        "el": "Greek Ελληνικά",
        "lt": "Lietuvių",
        "ta": "தமிழ்",
    }
    for language, names in labels.items():
        for name in names.split():
            path = write(tmp_path / f"talk.{name}.srt", "found")
            assert find(video, language=language).source == f"subtitle file {path.name}"
            assert find(video, language="sw") is None, name
            path.unlink()
    assert beside(tmp_path, "film.mp4", "film.en-forced.srt", "film.Q&A.srt", "film.草稿.srt") == []


def test_a_path_is_known_for_subtitles_before_it_is_written(tmp_path):
    beside(tmp_path, "talk.mp4", "talk.dan.mp4")
    names = ["talk.vtt", "talk.en.txt", "talk.dan.srt", "talk.html", "notes.srt", "elsewhere/talk.srt"]
    assert [name for name in names if is_sidecar(tmp_path / name, tmp_path / "talk.mp4")] == names[:2]


def test_a_cameras_readings_are_read_only_when_they_are_chosen(make, tmp_path):
    readings = "2026-05-04 10:00:00 [iso: 100] [latitude: 10.5]"
    video = make((readings, "und", "default"))
    given = write(tmp_path / "talk.SRT", readings)
    assert find(video) is None
    assert "a camera's readings" in find(video, given).warnings[0]
    write(tmp_path / "talk.en.vtt", "words")
    assert words(video) == "words"


def test_subtitles_in_another_language_than_the_one_asked_for_say_so(make, tmp_path):
    video = make()
    write(tmp_path / "talk.srt", "Good morning, the ferry is late and we will start without them.")
    assert find(video, language="fr").warnings == (
        "The subtitle file talk.srt seems to be in English, though French was asked for. "
        "It is not translated.",
    )
    assert find(video, language="en").warnings == find(video).warnings == ()
    write(
        tmp_path / "talk.srt", "Avui parlarem del pressupost i després anirem a casa amb els nostres amics."
    )
    assert find(video, language="ca").warnings == ()
    (tmp_path / "talk.srt").rename(tmp_path / "talk.es.srt")
    assert "in Spanish" in find(dataclasses.replace(video, audio=()), language="de").warnings[0]
