"""Models that answer with no video and no tools, and the contexts that a finished run leaves them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from videoloop.control import Control
from videoloop.evaluation.plan import Batch
from videoloop.evaluation.records import Reply
from videoloop.graph.checkpoints import CHECKPOINTS, open_checkpoints
from videoloop.graph.node import Host
from videoloop.graph.video import wire_video
from videoloop.media.frames.images import load_image
from videoloop.media.video.cache import Cache
from videoloop.models.chat.client import Blocked, ChatClient
from videoloop.models.chat.connections import connect
from videoloop.models.chat.judge import ChatJudge
from videoloop.models.providers import Servers
from videoloop.models.roles import Policy, PolicyInput
from videoloop.nodes.context import Attempt, NodeContext
from videoloop.nodes.observe import policy_input
from videoloop.runs.create import QUESTION_IMAGE_SIDE
from videoloop.runs.library import Library
from videoloop.runs.request import Request
from videoloop.runs.store import Run
from videoloop.settings import LOCAL
from videoloop.state import RunState
from videoloop.tools.answer import ANSWER, Answer, bare_verdict
from videoloop.tools.base import Image, Question, ToolError
from videoloop.usage import Spend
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
            return Reply.model_validate(bare_verdict(action, context.question.given_options))
        except (Blocked, ToolError):
            return Reply()

    def grade(self, question: str, expected: str, given: str) -> bool:
        return self._chat().grade(question, expected, given)

    def _policy(self) -> ChatJudge | Policy:
        if self.spec != LOCAL:
            return self._chat()
        from videoloop.embedded import embedded_roles

        cache = Cache(self.batch.folder.cache / "blind")
        return embedded_roles(lambda role, call: self.meter(call), cache, silent).policy

    def _chat(self) -> ChatJudge:
        settings, ledger = self.batch.plan.settings, self.batch.ledger
        model = connect(self.spec, self.servers, settings.timeout, self.thinking, settings.context_tokens)
        return ChatJudge(ChatClient(model, settings.force_tool_choice, self.meter, Control(batch=ledger)))


def frozen_contexts(run: Run, library: Library) -> Iterator[PolicyInput]:
    """What the policy decided from after 0, 1, 2… steps, without its frames. Its answer is in none."""
    states: dict[int, RunState] = {}
    with run.locked(), open_checkpoints(run.path) as checkpoints:
        graph = wire_video(Host.of_one_run(library, Control(), run), checkpoints)
        for snapshot in graph.get_state_history({"configurable": {"thread_id": "run"}}):
            if snapshot.next in (("observe",), ("finalize",)) and not snapshot.values["status"]:
                states.setdefault(snapshot.values["steps"], RunState.load(snapshot.values))
    if not states:
        raise DamagedFile.at(run.path / CHECKPOINTS, "it holds no checkpoint")
    settings = run.record().settings
    for _, state in sorted(states.items()):
        context = NodeContext(Attempt(library, Control(), run, "judge"), replace(state, settings=settings))
        yield replace(policy_input(state, context), frames=[], tools=[ANSWER], notice="")


def no_context(request: Request, library: Library) -> PolicyInput:
    """The question alone."""
    return PolicyInput(
        question=Question(request.question, request.options, _images(request.images, library)),
        duration=0,
        has_picture=False,
        has_words=False,
        memory=None,
        frames=[],
        window=[],
        steps_taken=0,
        max_steps=0,
        tools=[ANSWER],
    )


def _images(paths: Sequence[str], library: Library) -> list[Image]:
    return [
        Image(
            load_image(library.access.permitted(path), max_side=QUESTION_IMAGE_SIDE),
            path,
            f"Question image {number}",
        )
        for number, path in enumerate(paths, 1)
    ]
