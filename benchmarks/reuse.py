"""A second question on a video repeats no transcription, indexing or frame embedding."""

import tempfile
from pathlib import Path

from benchmarks.row import Row
from support.speech import add_speech
from videoloop.cli.demo import demo_request
from videoloop.graph.runner import Runner
from videoloop.runs.library import Library
from videoloop.settings import LOCAL, Settings


def measure(workdir: Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as home:
        config = Library.configured(home=home)
        request = demo_request(config.home)
        request.video = str(add_speech(request.video, Path(home) / "spoken.mp4", 60))
        first = Runner(config).start(request, settings=Settings(model=LOCAL))
        before = _cached(config)
        request.question, request.options = "What colour is the sign?", ["Red", "Yellow", "Blue"]
        second = Runner(config).start(request, settings=Settings(model=LOCAL))
        after = _cached(config)
    rewritten = sum(after.get(path) != written for path, written in before.items())
    new = [path for path in after.keys() - before.keys() if path.suffix == ".f16"]
    measured = (
        f"{rewritten} of {len(before)} cached values computed again; {first.usage.images} frames encoded, "
        f"then {second.usage.images}, of which {len(new)} were new"
    )
    return [
        Row(
            "A second question on the same video",
            measured,
            "nothing repeated",
            rewritten == 0 and second.usage.images == len(new),
        )
    ]


def _cached(config: Library) -> dict[Path, int]:
    return {
        path: path.stat().st_mtime_ns
        for path in (config.home.cache / "videos").rglob("[!.]*")
        if path.is_file()
    }
