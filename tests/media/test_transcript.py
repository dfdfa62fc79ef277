from videoloop.media.cues import Cue
from videoloop.media.transcript import write_cues
from videoloop.runs.migrate import parse_observation


def test_an_end_is_written_only_where_the_next_line_does_not_imply_it():
    cues = [Cue(1.2, 3.5, "One"), Cue(3.6, 6, "Two\nlines"), Cue(20, 40, "Long"), Cue(25, 26, "[9] Inside")]
    written = write_cues(cues)
    assert written == "[1] One\n[3-6] Two lines\n[20-40] Long\n[25-26] [9] Inside"
    assert [
        (cue.start, cue.end)
        for cue in parse_observation(f"Transcript of 0-60 s, from subtitles.\n{written}").cues
    ] == [
        (1, 3),
        (3, 6),
        (20, 40),
        (25, 26),
    ]
