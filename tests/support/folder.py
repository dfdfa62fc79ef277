"""A folder of talks, and a script for a question about it."""

import errno
import os
import re

from support.script import Script, answer, call, transcribe

TALKS = {
    "bakery.mp4": "The bread comes out at six.",
    "harbour/north.mp4": "The ferry leaves at nine.",
    "harbour/south.mp4": "The ferry leaves at noon, and a second ferry leaves at dusk.",
}
QUESTION = "When does the ferry leave?"


def write_talk(path, video, words):
    """The words are said from 50 s to 54 s. The last bytes make each copy a video of its own."""
    path.parent.mkdir(parents=True, exist_ok=True)
    tag = path.name.encode()
    path.write_bytes(video.read_bytes() + (8 + len(tag)).to_bytes(4) + b"free" + tag)
    path.with_suffix(".srt").write_text(f"1\n00:00:50,000 --> 00:00:54,000\n{words}\n")


def investigate(*videos, question="When does a ferry leave here?"):
    return call("investigate", thought="These.", videos=list(videos), question=question)


def combine(text="At nine and at noon.", *cited, **more):
    evidence = [{"video": video, "start": start, "end": end} for video, start, end in cited]
    return call("answer", thought="Done.", answer=text, evidence=evidence, **more)


def read_and_answer(sent):
    """It also cites a span that it never looked at."""
    if sent.step == 1:
        return transcribe()
    if times := re.findall(r"ferry leaves at (\w+)", sent.section("steps")):
        return answer(f"At {times[0]}.", (50, 54), (10, 12))
    return call("answer", thought="No.", answer="No ferry is mentioned.", found=False)


class FolderScript:
    """`steps` are the folder's own replies, of which the last repeats. `videos` plays every video's run."""

    def __init__(self, *steps, videos=None):
        self.steps = steps or (investigate(2, 3), combine("At nine and at noon.", (2, 50, 54), (3, 50, 54)))
        self.videos = videos or Script(read_and_answer)
        self.asked = []

    def __call__(self, sent):
        if not sent.section("videos"):
            return self.videos(sent)
        self.asked.append(sent)
        reply = self.steps[min(sent.section("steps").count("### Step"), len(self.steps) - 1)]
        return reply(sent) if callable(reply) else reply

    @property
    def calls(self):
        return len(self.asked) + len(self.videos.history)


def lock(folder, monkeypatch):
    """Makes a folder unreadable, which its permissions would not for root."""
    scandir = os.scandir

    def refuse(path="."):
        if str(path) == str(folder):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
        return scandir(path)

    folder.mkdir(exist_ok=True)
    monkeypatch.setattr(os, "scandir", refuse)
    return f"The folder {folder} is left out: Permission denied."
