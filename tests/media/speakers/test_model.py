"""Getting and running the speaker model. The real weights are used only if a folder is named for them."""

import hashlib
import os
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from support.speech import RECORDING, ffmpeg
from videoloop import Settings, transcribe
from videoloop.errors import InputError, VideoLoopError
from videoloop.media.cues import Cue
from videoloop.media.speakers import model as speaker_model
from videoloop.media.speakers import network
from videoloop.media.subtitles.export import write_srt
from videoloop.utils.progress import silent

FOLDER = os.environ.get(speaker_model.FOLDER_VARIABLE)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Serves a folder on loopback, and takes any file that holds `weights` for the published one."""
    (folder := tmp_path / "hub").mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(speaker_model, "URL", f"http://127.0.0.1:{server.server_port}/{speaker_model.FILE}")
    monkeypatch.setattr(speaker_model, "SHA256", hashlib.sha256(b"weights").hexdigest())
    monkeypatch.setattr(network, "read_checkpoint", lambda path: path.read_bytes())
    monkeypatch.setattr(network, "to_onnx", bytes.upper)
    yield folder / speaker_model.FILE
    server.shutdown()
    server.server_close()


def test_the_model_is_checked_and_downloaded_once(hub, tmp_path):
    with pytest.raises(VideoLoopError, match=f"Cannot download.*{speaker_model.FOLDER_VARIABLE}"):
        speaker_model.model_file(tmp_path, silent)
    hub.write_text("a login page")
    with pytest.raises(VideoLoopError, match="not the published"):
        speaker_model.model_file(tmp_path, silent)
    hub.write_text("weights")
    assert speaker_model.model_file(tmp_path, silent).read_text() == "WEIGHTS"
    hub.unlink()
    assert speaker_model.model_file(tmp_path, silent).read_text() == "WEIGHTS"


def test_the_owners_folder_replaces_the_hub(hub, tmp_path, monkeypatch):
    monkeypatch.setenv(speaker_model.FOLDER_VARIABLE, str(tmp_path))
    with pytest.raises(InputError, match=f"has no {speaker_model.FILE}"):
        speaker_model.model_file(tmp_path / "models", silent)
    (file := tmp_path / speaker_model.FILE).write_text("weigh")
    with pytest.raises(InputError, match="incomplete"):
        speaker_model.model_file(tmp_path / "models", silent)
    file.write_text("weights")
    assert speaker_model.model_file(tmp_path / "models", silent).read_text() == "WEIGHTS" and file.exists()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "kaldi_native_fbank", None)
    with pytest.raises(InputError, match=r"\.\[speakers\]"):
        transcribe(RECORDING, settings=Settings(speakers=True, model="local"))


def test_a_checkpoint_is_read_without_torch(tmp_path):
    import torch

    torch.save((layer := torch.nn.BatchNorm1d(3)).state_dict() | {"w": torch.eye(2)}, tmp_path / "a.pt")
    read = network.read_checkpoint(tmp_path / "a.pt")
    assert set(read) == {"w", *layer.state_dict()} and np.array_equal(read["w"], np.eye(2))


@pytest.mark.weights
@pytest.mark.skipif(not FOLDER, reason=f"{speaker_model.FOLDER_VARIABLE} is not set")
def test_the_real_model_tells_a_voice_from_a_deeper_one(tmp_path, monkeypatch):
    monkeypatch.setenv(speaker_model.FOLDER_VARIABLE, FOLDER)
    pad, deeper = "aresample=16000,apad=whole_dur=5", "aresample=16000,asetrate=11000,atempo=1.45"
    mix = f"[0]{pad}[a];[1]{deeper},{pad}[b];[2]volume=0.3,{pad}[c];[a][b][c]concat=n=3:v=0:a=1"
    ffmpeg(*["-i", RECORDING] * 3, "-filter_complex", mix, path := tmp_path / "talk.wav")
    path.with_suffix(".srt").write_text(write_srt([Cue(at, at + 3, f"At {at}.") for at in (0, 5, 10)]))

    assert [cue.speaker[-1] for cue in transcribe(path, settings=Settings(speakers=True))] == list("121")
