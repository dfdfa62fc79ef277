"""Models that answer with no video and no tools, and the contexts that a finished run leaves them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

from videoloop.evaluation.marks import Reply
from videoloop.evaluation.task import Batch
from videoloop.graph.build import wire
from videoloop.graph.checkpoints import CHECKPOINTS, open_checkpoints
from videoloop.media.frames.images import load_image
from videoloop.media.video.cache import Cache
from videoloop.memory.coverage import Coverage
from videoloop.models.actions import Answer
from videoloop.models.chat.client import Blocked, ChatClient
from videoloop.models.chat.clients import connect
from videoloop.models.chat.judge import ChatJudge
from videoloop.models.embedded import embedded_roles
from videoloop.models.providers import Servers
from videoloop.models.roles import Image, Policy, PolicyInput, Question
from videoloop.nodes.context import NodeContext
from videoloop.nodes.observe import situation
from videoloop.runs.config import Host
from videoloop.runs.create import QUESTION_IMAGE_SIDE
from videoloop.runs.request import Request
from videoloop.runs.store import Run
from videoloop.runs.tracker import UsageTracker
from videoloop.settings import LOCAL
from videoloop.state import State
from videoloop.tools.answer import judge
from videoloop.tools.base import ToolError
from videoloop.usage import Spend, Usage
from videoloop.utils.files import DamagedFile
from videoloop.utils.progress import silent


@dataclass(frozen=True)
class Judge:
    spec: str
    servers: Servers
    batch: Batch
    meter: Callable[[Spend], None]
    thinking: str | None = None

    def answer(self, context: PolicyInput) -> Reply:
        try:
            action = self._policy().decide(context)
            assert isinstance(action, Answer)
            return Reply.model_validate(
                judge(action, context.question.given_options, Coverage(), context.duration)
            )
        except (Blocked, ToolError):
            return Reply()

    def grade(self, question: str, expected: str, given: str) -> bool:
        return self._chat().grade(question, expected, given)

    def _policy(self) -> Policy:
        if self.spec != LOCAL:
            return self._chat()
        cache = Cache(self.batch.folder.cache / "blind")
        return embedded_roles(lambda role, call: self.meter(call), cache, silent).policy

    def _chat(self) -> ChatJudge:
        settings, ledger = self.batch.plan.settings, self.batch.ledger
        model = connect(self.spec, self.servers, settings.timeout, self.thinking, settings.context_tokens)
        return ChatJudge(
            ChatClient(
                model,
                settings.force_tool_choice,
                self.meter,
                lambda text: None,
                ledger.wait_for_turn,
                ledger.raise_if_stopped,
            )
        )


def frozen_contexts(run: Run, host: Host) -> Iterator[PolicyInput]:
    """What the policy decided from after 0, 1, 2… steps, without its frames. Its answer is in none."""
    states: dict[int, State] = {}
    with run.locked(), open_checkpoints(run.path) as checkpoints:
        for snapshot in wire(host, checkpoints).get_state_history({"configurable": {"thread_id": "run"}}):
            if snapshot.next in (("observe",), ("finalize",)) and not snapshot.values["status"]:
                states.setdefault(snapshot.values["steps"], cast(State, snapshot.values))
    if not states:
        raise DamagedFile.at(run.path / CHECKPOINTS, "it holds no checkpoint")
    settings = run.record().settings
    for _, state in sorted(states.items()):
        context = NodeContext(host, run, state, settings, UsageTracker(run.path, "judge", Usage()))
        yield replace(situation(state, context), frames=[], tools=["answer"], notice="", shots=None)


def no_context(request: Request, host: Host) -> PolicyInput:
    """The question alone."""
    return PolicyInput(
        question=Question(request.question, request.options, _images(request.images, host)),
        duration=0,
        has_picture=False,
        has_words=False,
        memory=None,
        frames=[],
        window=[],
        steps_taken=0,
        max_steps=0,
        tools=["answer"],
    )


def _images(paths: Sequence[str], host: Host) -> list[Image]:
    return [
        Image(
            load_image(host.permitted(path), max_side=QUESTION_IMAGE_SIDE), path, f"Question image {number}"
        )
        for number, path in enumerate(paths, 1)
    ]
