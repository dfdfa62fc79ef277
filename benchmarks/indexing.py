"""A film's index of pictures and text, beside a release's: what it costs, and what is found in it.

WORKDIR needs `footage/`, which docs/internals/benchmarks.md describes.
"""

import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from benchmarks.checkout import RELEASE, Checkout, cost, ours_and_theirs
from benchmarks.row import Row
from benchmarks.search import FILM, is_hit, searches
from videoloop.index import encoders
from videoloop.media.frames.images import to_jpeg
from videoloop.utils.progress import silent

_LEAST_SCREENS = 2


def measure(workdir: Path) -> Iterator[Row]:
    film = workdir / "footage" / FILM
    cases = [case for some in searches(workdir) for case in some if case["video"] == FILM]
    with tempfile.TemporaryDirectory() as homes:
        both = ours_and_theirs(workdir, Path(homes))
        with encoders.PICTURES.loaded(silent) as encoder:  # Its first use converts it.
            encoder.images([to_jpeg(Image.new("RGB", (8, 8)), max_side=8)])
        # A thread each, side by side, so that other load slows both alike.
        building = [
            one.start("index", film, "--in=picture", "--in=text", OMP_NUM_THREADS="1") for one in both
        ]
        own, peer = (cost(process).cpu_seconds for process in building)
        measured = f"{peer / own:.2f}×: {own:.0f} CPU s against {peer:.0f}"
        yield Row(f"The film's pictures and text, against {RELEASE}", measured, "1×; aim 1.5×", own <= peer)

        own, peer = (_right(one, film, cases) for one in both)
        yield Row(
            "Its searches that are right", f"{own} of {len(cases)} against {peer}", "no fewer", own >= peer
        )
        own, peer = (_words(one) for one in both)
        measured = f"{len(own)} against {len(peer)}, with {len(own & peer)} in common"
        yield Row("Different words that are read alike on two screens", measured, "", None)


def _right(checkout: Checkout, film: Path, cases: list[dict]) -> int:
    search = f"videoloop.search({str(film)!r}, query, limit=3, sources=['picture', 'text'])"
    queries = [case["query"] for case in cases]
    found = checkout.evaluate(f"[[(m.start, m.end) for m in {search}] for query in {queries!r}]")
    return sum(is_hit(spans, c) if c["spans"] else not spans for spans, c in zip(found, cases, strict=True))


def _words(checkout: Checkout) -> set[str]:
    """A misreading seldom comes out the same twice."""
    (stored,) = checkout.home.glob("cache/videos/*/index-v1/rapidocr*/all")
    screens = [" ".join(json.loads(line)[2]).lower() for line in stored.read_text().splitlines()]
    words = [word for screen in screens for word in set(re.findall(r"\w{4,}", screen))]
    return {word for word in set(words) if words.count(word) >= _LEAST_SCREENS}
