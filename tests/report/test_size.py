"""The page's limit holds by its budget, whatever the run holds."""

import io
import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from support.script import Script, analyze, answer
from support.videos import make_video
from videoloop.media.clips import Clip
from videoloop.media.video.probe import open_video
from videoloop.memory.document import Entry, Memory
from videoloop.memory.filesystem import Folder
from videoloop.report import page as pages
from videoloop.report.assets import InlinePicture, bytes_of, fill_pictures
from videoloop.runs.store import Home


def grainy(width, height, seed=0):
    """Detail at every scale, as in foliage, so that shrinking does not smooth it away."""
    noise = np.random.default_rng(seed)
    layers = (
        Image.fromarray(noise.integers(0, 256, (height // cell + 1, width // cell + 1, 3), np.uint8))
        for cell in (2, 6, 16, 64)
    )
    return Image.fromarray(np.mean([layer.resize((width, height)) for layer in layers], 0).astype(np.uint8))


def jpeg(image):
    image.save(output := io.BytesIO(), "JPEG", quality=85)
    return output.getvalue()


def lengthened(run, steps, frames, observation, entries):
    """Repeats a run's first step on disk, with memory wholly rewritten each time."""
    picture, folders = jpeg(grainy(512, 288)), ["inputs"]
    action = json.loads((run.path / "steps/001/action.json").read_text())
    shutil.rmtree(run.path / "steps")
    for number in range(1, steps + 1):
        (step := run.path / f"steps/{number:03}").mkdir(parents=True)
        (step / "action.json").write_text(json.dumps(action))
        (step / "observation.md").write_text(observation)
        for frame in range(frames):
            (step / f"{frame}.5s.jpg").write_bytes(picture)
        text = f"{number} {'the <red> ferry & ' * 40}{number}"
        evidence = [Entry(id=f"E{n}", text=text) for n in range(entries)]
        Folder(run.path, f"memory/{number:03}").write_memory(Memory(evidence=evidence), [])
        folders += [f"steps/{number:03}", f"memory/{number:03}"]
    run.save(run.status().model_copy(update={"artifacts": folders, "steps": steps}))


def cited(play, count):
    spans = [(n % 50, n % 50 + 1) for n in range(count)]
    return Home.at().run(play(Script([analyze(timestamps=[1]), answer("Yes", *spans)])).run_id)


@pytest.mark.slow
def test_fifty_full_steps_stay_under_15_mb_and_keep_every_frame(play, report):
    run = cited(play, 200)
    lengthened(run, steps=50, frames=32, observation="港<" * 32_000, entries=130)
    page = report(run.id)

    assert 8e6 < page.path.stat().st_size < 15e6
    assert len(page.media("img")) == 50 * 32 + 200 - 12
    assert len(page.clips()) == 12
    assert "Shrunk to fit: 1,600 step frames" in page.text and "Texts and lists are cut after" in page.text
    assert "Only the first 12 of 200 moments have clips." in page.text


@pytest.mark.parametrize(("limit", "note"), [(900_000, "Left out to fit"), (120_000, "steps are left out")])
def test_a_run_too_long_for_the_limit_loses_frames_and_then_steps(limit, note, play, report, monkeypatch):
    run = cited(play, 1)
    lengthened(run, steps=15, frames=32, observation="&" * 5000, entries=3)
    monkeypatch.setattr(pages, "MAX_BYTES", limit)
    page = report(run.id)

    assert page.path.stat().st_size <= limit and note in page.text
    assert 'id="step-15"' in page.html and page.media("video", "poster")


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(1, 300), st.integers(1, 300)), max_size=4), st.integers(-10, 30_000))
def test_pictures_never_pass_their_bytes(sizes, allowed):
    pictures = [InlinePicture(original=lambda size=size: jpeg(grainy(*size))) for size in sizes]

    assert fill_pictures(pictures, 256, allowed) == bytes_of(pictures) <= max(allowed, 0)
    assert all(picture.uri or picture.squeezed for picture in pictures)


def test_a_clip_of_noise_is_squeezed_into_its_bytes_or_withheld(tmp_path):
    def paint(image, time):
        image.paste(grainy(*image.size, seed=round(time * 10)))

    video = open_video(make_video(tmp_path / "noise.mp4", 3, paint=paint, audio=3), tmp_path)
    clip = Clip(video, video.audio[0], 0, 3)

    assert len(clip.mp4(640, 10**6)) > 60_000 >= len(clip.mp4(640, 60_000))
    assert clip.mp4(640, 5000) is None
