"""The installed command against the real Ollama and llama.cpp. `make test-servers` sets them up.

The models are small enough for a CPU, so the questions are easy. They show that the parts fit together.
"""

import contextlib
import json
import os
import re
import socket
import subprocess
from pathlib import Path

import httpx
import pytest

from support import process
from support.videos import make_video

FOLDER = Path(os.environ.get("SERVERS", ""))
pytestmark = [pytest.mark.servers, pytest.mark.skipif(not FOLDER.name, reason="Run `make test-servers`")]

THREADS = os.environ.get("OMP_NUM_THREADS", os.cpu_count())
# Ollama cannot read the models' own Jinja templates. An empty thought turns SmolLM3's thinking off.
MODELFILES = {
    "smollm3": '''FROM FOLDER/smollm3.gguf
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
<think>

</think>
"""''',
    "smolvlm2": '''FROM FOLDER/smolvlm2.gguf
FROM FOLDER/mmproj-smolvlm2.gguf
TEMPLATE """<|im_start|>{{ if .System }}System: {{ .System }}<end_of_utterance>
{{ end }}User: {{ .Prompt }}<end_of_utterance>
Assistant:"""''',
}
# As llama.cpp samples. With Ollama's own penalty on repeats, SmolVLM2 names the wrong colour.
PARAMETERS = f"""
PARAMETER temperature 0
PARAMETER repeat_penalty 1
PARAMETER num_thread {THREADS}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@contextlib.contextmanager
def serving(command, url, **environment):
    """Until the block ends. `url` answers once the server is ready."""
    with subprocess.Popen(list(map(str, command)), env=os.environ | environment) as server:

        def is_ready():
            assert server.poll() is None, "The server has ended."
            with contextlib.suppress(httpx.TransportError):
                return httpx.get(url).is_success

        try:
            process.wait_until(is_ready)
            yield
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    program, url = FOLDER / "ollama/bin/ollama", f"http://127.0.0.1:{free_port()}"
    own = {"HOME": str(FOLDER / "ollama-home"), "OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
    own["OLLAMA_MODELS"] = f"{own['HOME']}/models"
    with serving([program, "serve"], url, **own):
        for name, text in MODELFILES.items():
            file = tmp_path_factory.mktemp(name) / "Modelfile"
            file.write_text(text.replace("FOLDER", str(FOLDER)) + PARAMETERS)
            subprocess.run([program, "create", name, "-f", file], env=os.environ | own, check=True)
        yield lambda name: ["--model", f"ollama:{name}", "--base-url", url]


@contextlib.contextmanager
def llama_cpp(*more):
    port = free_port()
    command = [FOLDER / "llama.cpp/bin/llama-server", "--offline", "--host", "127.0.0.1", "--port", port]
    command += ["-m", FOLDER / "smolvlm2.gguf", "--temp", 0, "--threads", THREADS, "--parallel", 1]
    # conda-forge's build has no AVX, so it is several times as fast where it can multiply through BLAS.
    command += ["--flash-attn", "off", "--no-warmup", *more]
    with serving(command, f"http://127.0.0.1:{port}/health", MTMD_BACKEND_DEVICE="BLAS"):
        yield ["--model", "openai:smolvlm2", "--base-url", f"http://127.0.0.1:{port}/v1"]


@pytest.fixture
def seeing_llama_cpp():
    with llama_cpp("--mmproj", FOLDER / "mmproj-smolvlm2.gguf") as flags:
        yield flags


def run(*arguments):
    with process.start(*arguments, "--json") as command:
        try:
            out, err = command.communicate(timeout=1800)
        finally:
            command.kill()
    print(out, err)
    return command.returncode, json.loads(out)


def checked(flags):
    code, printed = run("doctor", *flags)
    (check,) = (check for check in printed["checks"] if check["name"] == "models")
    return code, check["status"], f"{check['detail']} {check['fix']}"


def test_doctor_knows_ollamas_models(ollama):
    for name, *expected, words in [
        ("smolvlm2", 0, "ok", "8,192 tokens. It takes images."),
        ("smollm3", 0, "warning", "cannot see"),
        ("absent", 1, "error", "ollama pull absent"),
    ]:
        *outcome, said = checked(ollama(name))
        assert outcome == expected and words in said


def test_doctor_knows_whether_llama_cpp_sees_and_runs(seeing_llama_cpp):
    assert "It takes images." in checked(seeing_llama_cpp)[2]
    with llama_cpp() as flags:
        assert "--mmproj" in checked(flags)[2]
    assert "does not answer" in checked(flags)[2]
    with llama_cpp("--ctx-size", 2048) as flags:
        assert "a context of 2,048 tokens" in checked(flags)[2]


def test_ollama_investigates_what_is_said(ollama, minute, captions):
    asked = [minute, "When does the ferry leave?", "--subtitles", captions, "--max-steps", 3]
    code, result = run("ask", *asked, *ollama("smollm3"))

    assert (code, result["status"], result["found"]) == (0, "answered", True)
    assert re.search("nine|9", result["answer"], re.IGNORECASE)
    assert any(cited["seen"] and cited["start"] < 54 and cited["end"] > 50 for cited in result["evidence"])
    assert any("cannot see" in warning for warning in result["warnings"])


@pytest.mark.parametrize("server", ["ollama", "seeing_llama_cpp"])
@pytest.mark.parametrize("colour", ["red", "green"])
def test_the_model_sees_a_frame(request, server, colour, tmp_path):
    flags = request.getfixturevalue(server)
    paint = lambda image, time: image.paste(colour, (0, 0, *image.size))  # noqa: E731
    video = make_video(tmp_path / "video.mp4", 4, paint=paint, timed=False)
    asked = [video, "What colour is the picture?", "--mode", "native", "--native-frames", 1]
    code, result = run("ask", *asked, *(flags("smolvlm2") if server == "ollama" else flags))

    assert (code, result["usage"]["images"]) == (0, 1)
    assert colour in result["answer"].lower()
