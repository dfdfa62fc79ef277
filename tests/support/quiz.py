"""A small evaluation, and a model that is right about it only once it has looked."""

import json
import re

from support.script import Reply, Script, analyze, answer, append, edit

FINDING = "The flag is blue."


def write_quiz(folder, videos, **more):
    """One question for each of `videos`, with the ids q1, q2… The right answer is always B."""
    rows = [
        {
            "id": f"q{number}",
            "video": str(video),
            "question": f"What colour is flag {number}?",
            "options": ["Red", "Blue"],
            "answer": "B",
            "span": [10, 14],
            **more,
        }
        for number, video in enumerate(videos, 1)
    ]
    path = folder / "quiz.jsonl"
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def number_of(sent):
    return int(re.search(r"flag (\d+)", sent.text)[1])


def investigator(**roles):
    """Its second look finds the flag. Without that finding in sight, it guesses wrong."""
    return Script(
        roles.pop("policy", [analyze(timestamps=[45]), analyze(timestamps=[12]), answer("B", (11, 13))]),
        **{
            "analyst": lambda sent: Reply(FINDING if _shows_the_flag(sent) else "A wall."),
            "orchestrator": lambda sent: edit(append(FINDING if FINDING in sent.text else "Only a wall.")),
            "forced": lambda sent: answer("B" if FINDING in sent.text else "A"),
            **roles,
        },
    )


def _shows_the_flag(sent):
    return "12 s" in sent.text


def outcomes_in(folder):
    return [json.loads(line) for line in (folder / "outcomes.jsonl").read_text().splitlines()]
