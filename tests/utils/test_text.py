import pytest

from videoloop.utils.text import clock_seconds


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("7:13", 433),
        (" 90:00 ", 5400),
        ("1:07:13.5", 4033.5),
        ("01:07:13,250", 4033.25),
        ("01:07:13:250", 4033.25),
        ("-0:00:01.5", -1.5),
        ("433", None),
        ("7:73", None),
        ("1:70:00", None),
        ("1:07:13:12", None),
    ],
)
def test_a_clock_reads_the_same_wherever_it_is_written(text, seconds):
    assert clock_seconds(text) == seconds
