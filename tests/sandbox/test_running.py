import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from videoloop.errors import VideoLoopError
from videoloop.sandbox import Job, JobResult
from videoloop.sandbox.base import Unsandboxed


def test_output_is_in_order_and_a_traceback_shows_the_line(sandbox, job):
    code = "import sys\nprint('一')\nprint('two', file=sys.stderr)\nprint('three')\nrate = 1 / 0\n"
    outcome = sandbox.run(job(code))
    assert outcome.output.startswith("一\ntwo\nthree\nTraceback")
    assert 'File "script.py", line 5, in <module>\n    rate = 1 / 0\n' in outcome.output
    assert (outcome.exit_code, outcome.stopped_by) == (1, None)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (
            "import os, sys; os.write(1, b'\\xff' + sys.stdin.buffer.read()); sys.exit(3)",
            JobResult("\ufffd", 3),
        ),
        ("import os; os.abort()", JobResult("", 134)),
    ],
    ids=["bytes", "crash"],
)
def test_how_code_ends(sandbox, job, code, expected):
    assert sandbox.run(job(code)) == expected


def test_video_work(isolating, job, workspace):
    code = """
        import asyncio, os, shutil, subprocess
        import av, imageio_ffmpeg, moviepy, numpy
        from PIL import Image

        assert os.path.samefile(shutil.which("ffmpeg"), imageio_ffmpeg.get_ffmpeg_exe())
        subprocess.run("ffmpeg -v error -f lavfi -i color=red:s=64x48:d=1 red.mp4", shell=True, check=True)
        with moviepy.VideoFileClip("red.mp4") as clip:
            clip.subclipped(0, 0.5).write_videofile("cut.mp4", logger=None)
        next(av.open("cut.mp4").decode(video=0)).to_image().save("frame.png")
        os.mkdir("kept")
        shutil.copy2("frame.png", "copy.png")
        shutil.move("copy.png", "kept")
        asyncio.run(asyncio.sleep(0))
        print(numpy.asarray(Image.open("kept/copy.png")).mean(axis=(0, 1)).argmax())
    """
    assert isolating.run(job(code)) == JobResult("0\n", 0)
    assert (workspace / "kept" / "copy.png").read_bytes().startswith(b"\x89PNG")


def test_a_pool_of_processes(sandbox, job):
    if sandbox.name == "landlock":
        pytest.skip("its locks need /dev/shm, which Landlock could only share with the host")
    code = """
        import multiprocessing
        if __name__ == "__main__":
            with multiprocessing.Pool(2) as pool:
                print(pool.map(abs, [-1, -2]))
    """
    assert sandbox.run(job(code)) == JobResult("[1, 2]\n", 0)


def test_paths_work_as_given(isolating, tmp_path):
    real = tmp_path / "-my vidéos: 100% $HOME \"'"
    (real / "artifacts").mkdir(parents=True)
    (real / "work").mkdir()
    (real / "talk.mp4").write_text("video")
    os.link(real / "talk.mp4", real / "artifacts" / "linked")
    alias = tmp_path / "alias"
    alias.symlink_to(real.name)
    (tmp_path / "latest.mp4").symlink_to(alias / "talk.mp4")
    readable = (tmp_path / "latest.mp4", alias / "artifacts")
    code = f"print(open({str(readable[0])!r}).read(), open({str(readable[1] / 'linked')!r}).read())"
    assert isolating.run(Job(code, alias / "work", readable)) == JobResult("video video\n", 0)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can open another user's private file")
def test_root_can_use_a_video_that_belongs_to_someone_else(isolating, job, tmp_path):
    video = tmp_path / "video.mp4"
    video.write_text("video")
    video.chmod(0o600)
    os.chown(video, 12345, 12345)
    assert isolating.run(job(f"print(open('{video}').read())", [video])).output == "video\n"


def test_a_module_left_in_the_workspace_can_be_imported_by_the_job_alone(sandbox, job, workspace):
    (workspace / "helper.py").write_text("value = 7")
    (workspace / "select.py").write_text("raise SystemExit('imported by the sandbox itself')")
    assert sandbox.run(job("import helper; print(helper.value)")) == JobResult("7\n", 0)


def test_jobs_run_side_by_side_from_threads(sandbox, tmp_path):
    def run(number):
        (tmp_path / number).mkdir()
        return sandbox.run(Job(f"print({number}, end='')", tmp_path / number)).output

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(run, "123")) == ["1", "2", "3"]


def test_a_missing_path_is_named(job, tmp_path):
    with pytest.raises(VideoLoopError, match=r"gone\.mp4"):
        Unsandboxed().run(job("", [tmp_path / "gone.mp4"]))
