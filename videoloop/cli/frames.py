"""The frames command."""

import math
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import click
from click import option

from videoloop.cli import flags
from videoloop.cli.failures import print_json, printable
from videoloop.utils.text import clock, clock_seconds, plural

MAX_FRAMES = 600
FRAME_SIDE = 1920


def time(given: str) -> float:
    """A click type."""
    with suppress(ValueError):
        if math.isfinite(seconds := float(given) if (read := clock_seconds(given)) is None else read):
            return seconds
    raise ValueError(f"{given[:40]!r} is not a time. Give seconds, M:SS or H:MM:SS.")


@click.command()
@click.argument("video")
@option("-o", "--output", required=True, metavar="FOLDER", help="Where the JPEG files go.")
@option("--at", type=time, multiple=True, help="A frame, in seconds or as H:MM:SS. Repeat for more.")
@option("--start", type=time, help="Or spread frames over a range. Default: all of the video.")
@option("--end", type=time, help="Where that range ends.")
@option("--count", type=click.IntRange(1, MAX_FRAMES), metavar="N", help="Default: 8, or 24 with --sheet.")
@option("--sheet", is_flag=True, help="Tile the frames 12 to a picture, each under its time.")
@option("--distinct", is_flag=True, help="Pick frames that are unlike each other, such as one a slide.")
@option("--crop", type=float, nargs=4, metavar="LEFT TOP RIGHT BOTTOM", help="Zoom in. Each is from 0 to 1.")
@flags.with_flags(flags.force, flags.as_json)
def frames(
    video: str,
    output: str,
    at: tuple[float, ...],
    start: float | None,
    end: float | None,
    count: int | None,
    sheet: bool,
    distinct: bool,
    crop: tuple[float, ...] | None,
    force: bool,
    as_json: bool,
) -> None:
    """Save frames of a video, one to a file or tiled into labelled sheets.

    \b
    videoloop frames talk.mp4 --sheet -o look
    videoloop frames talk.mp4 --at 7:13 --at 7:15.5 -o look
    """
    if at and (count or distinct):
        raise click.UsageError("--at names the frames, so it goes without --count and --distinct.")

    from videoloop.cli.watch import Watch
    from videoloop.media.frames.sheets import contact_sheets
    from videoloop.report.source import file_word
    from videoloop.runs.destination import Destination, Kind
    from videoloop.runs.frames import DEFAULT_FRAMES, DEFAULT_TILES, TILE_SIDE, frames_of
    from videoloop.runs.library import Library

    library = Library.configured(allow_urls=True)
    with Watch() as watch:
        opened = library.open(video, watch.progress)
        found = frames_of(
            opened,
            list(dict.fromkeys(at)),
            (start, end),
            count or (DEFAULT_TILES if sheet else DEFAULT_FRAMES),
            sampling="distinct" if distinct else "even",
            crop=crop or (),
            side=TILE_SIDE if sheet else FRAME_SIDE,
            progress=watch.progress,
        )
    named = {_stamp(frame.time): frame for frame in found.frames}  # One for each hundredth of a second.
    if sheet:
        sheets = contact_sheets(list(named.values()), label=_label)
        pictures = {f"{_stamp(one.times[0])}-to-{_stamp(one.times[-1])}": one.jpeg for one in sheets}
    else:
        pictures = {name: frame.jpeg for name, frame in named.items()}
    kind, stem = (
        Kind.unedited("a frame", library.home),
        file_word(opened.path.stem) + "".join(f"-{edge * 100:.0f}" for edge in crop or ()),
    )
    files = [Destination.checked(Path(output, f"{stem}-{name}.jpg"), kind, force=force) for name in pictures]
    for file, jpeg in zip(files, pictures.values(), strict=True):
        file.write(jpeg)

    paths, times = [str(file.path) for file in files], [frame.time for frame in named.values()]
    summary = f"{plural(len(times), 'frame')} of {opened.path.name}, which is {clock(opened.duration)} long."
    if not at and (gaps := [later - earlier for earlier, later in pairwise(times)]):
        summary += f" They are up to {max(gaps):.1f} s apart."
    click.echo(printable("\n".join([summary, *found.problems])), err=True)
    if as_json:
        print_json({"files": paths, "times": times, "duration": opened.duration, "warnings": found.problems})
    else:
        click.echo(printable("\n".join(paths)))


def _label(seconds: float) -> str:
    """As --at takes it: `7:13`, `7:13.25`."""
    whole, _, fraction = f"{seconds:.2f}".partition(".")
    return f"{clock(int(whole))}.{fraction}".rstrip("0").rstrip(".")


def _stamp(seconds: float) -> str:
    """For a file's name, which then sorts by time: `0h07m13.25s`."""
    minutes, rest = divmod(round(seconds, 2), 60)
    return f"{minutes // 60:.0f}h{minutes % 60:02.0f}m{rest:05.2f}s"
