"""A model's part, written as a function of what it is sent, so that it survives kills and retries."""

import re
from dataclasses import dataclass, field


@dataclass
class Sent:
    """One request, the same whichever client sent it."""

    system: str
    parts: list
    """The user message: text as str, images as bytes."""
    tools: dict
    forced: bool = False
    body: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    path: str = ""
    port: int = 0
    """The client's, which tells one connection from another."""

    @property
    def text(self):
        return "\n".join(part for part in self.parts if isinstance(part, str))

    @property
    def images(self):
        return [part for part in self.parts if isinstance(part, bytes)]

    @property
    def role(self):
        if not self.tools or "sightings" in self.tools:
            return "analyst"
        if "edit_memory" in self.tools:
            return "orchestrator"
        if "verdicts" in self.tools:
            return "checker"
        return "policy" if self.tools.keys() & {"analyze", "transcribe"} else "forced"

    @property
    def step(self):
        return int(re.findall(r"(?:This is step|### Step) (\d+)", self.text)[-1])

    def section(self, tag):
        found = re.search(rf"<{tag}>\n(.*?)\n</{tag}>", self.text, re.DOTALL)
        return found[1] if found else ""


@dataclass
class Reply:
    text: str = ""
    calls: tuple = ()
    """Pairs of a tool's name and its arguments. Arguments given as a str are sent as they are."""
    ending: str = "stop"
    """stop, length or blocked."""
    usage: bool = True


def call(tool, **arguments):
    return Reply(calls=((tool, arguments),))


def analyze(question="What is shown?", thought="Look.", **arguments):
    return call("analyze", thought=thought, question=question, **arguments)


def transcribe(**arguments):
    return call("transcribe", thought="Read.", **arguments)


def execute(code):
    return call("execute", thought="Compute.", code=code)


def answer(text="A", *spans, **arguments):
    evidence = [{"start": start, "end": end, "note": "proof"} for start, end in spans]
    return call("answer", thought="Done.", answer=text, evidence=evidence, **arguments)


def verdicts(*supports):
    """A checker that says these of the citations in turn, and the last of all the rest."""

    def check(sent):
        numbers = map(int, re.findall(r"^Citation (\d+)", sent.text, re.MULTILINE))
        said = [(number, supports[min(number, len(supports)) - 1]) for number in numbers]
        given = [{"citation": number, "support": one, "reason": f"It {one}."} for number, one in said]
        return call("verdicts", verdicts=given)

    return check


def edit(*edits):
    return call("edit_memory", edits=list(edits))


def append(text, section="evidence", **fields):
    return {"op": "APPEND", "section": section, "text": text, **fields}


def in_turn(*replies):
    """A role that gives these replies in order, and then repeats the last."""
    queue = list(replies)
    return lambda sent: queue.pop(0) if len(queue) > 1 else queue[0]


def look_forever(sent):
    return analyze(f"Question {sent.step}?", timestamps=[sent.step % 60])


class Script:
    """`policy` is a list with a reply for each step, or a function like the other roles."""

    def __init__(self, policy=look_forever, *, analyst=None, orchestrator=None, forced=None, checker=None):
        self.roles = {
            "policy": policy if callable(policy) else lambda sent: policy[sent.step - 1],
            "analyst": analyst or (lambda sent: Reply(f"Report on {sent.section('request')}")),
            "orchestrator": orchestrator or (lambda sent: edit(append(f"Finding of step {sent.step}."))),
            "checker": checker or verdicts("supports"),
            "forced": forced or (lambda sent: answer()),
        }
        self.history = []

    def __call__(self, sent):
        self.history.append(sent)
        return self.roles[sent.role](sent)

    def sent_to(self, role):
        return [sent for sent in self.history if sent.role == role]

    def observation(self, step):
        """What the orchestrator was shown of a step."""
        shown = next(sent for sent in self.sent_to("orchestrator") if sent.step == step)
        return shown.section("newest_step").partition("Observation: ")[2]
