"""One call to a chat model, with the only retries there are."""

import logging
import re
import threading
import time
from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass, replace
from typing import Any

import tenacity
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from pydantic import SecretStr

from videoloop.control import POLL_SECONDS, Control, Stopped
from videoloop.errors import VideoLoopError
from videoloop.models.calls import Keep, ModelCall, ShownFootage, ShownImage
from videoloop.models.chat.connections import history_of
from videoloop.models.chat.faults import ErrorBody, Fault, FaultKind, Refusal, diagnose, refuses_schema
from videoloop.models.chat.pricing import estimated_tokens, spend_of
from videoloop.models.chat.prompting import Part
from videoloop.models.chat.uploads import Uploads
from videoloop.models.chat.waiting import Waiter
from videoloop.models.chat.wire import Prompt as Prompt
from videoloop.models.chat.wire import invoke, is_constrained
from videoloop.models.limits import Served
from videoloop.models.providers import OTHER, model_name, provider_of
from videoloop.tools.base import Footage, Image
from videoloop.usage import Spend
from videoloop.utils.redaction import redact
from videoloop.utils.text import excerpt
from videoloop.utils.threads import in_background

# With the backoff, 12 attempts take five minutes and 6 take 16 seconds.
ATTEMPTS: dict[FaultKind, int] = {"busy": 12, "passing": 6, "silent": 2, "blocked": 1, "fatal": 1}
LONGEST_WAIT_SECONDS = 300
ALL_WAITS_SECONDS = 600
GRACE_SECONDS = 2
"""A reply that comes this soon after a stop is kept."""
REJOIN_SECONDS = 10
"""How long a resumed run waits for the request that its stop left behind, before it sends another."""
_FORCING: set[Refusal] = {"forced-tool-choice", "reply-schema"}
_ABOUT_IMAGES = re.compile(r"image|\bvision|multi-?modal", re.IGNORECASE)
_BACKOFF = tenacity.wait_exponential_jitter(initial=0.5, max=60, jitter=0.25)

log = logging.getLogger(__name__)


class Blocked(VideoLoopError):
    """The provider's content filter refused the request or the reply."""


class ImagesRefused(VideoLoopError):
    """The model or its server does not take these images."""


class OverQuota(VideoLoopError):
    """One request is more than the key may send in a minute."""

    def __init__(self, message: str, room: int = 0) -> None:
        super().__init__(message)
        self.room = room
        """The tokens that the quota leaves for footage."""


@dataclass(frozen=True)
class ChatClient:
    model: BaseChatModel
    force_tool_choice: bool
    meter: Callable[[Spend], None]
    control: Control
    keep: Keep | None = None
    uploads: Uploads | None = None

    @property
    def _waiter(self) -> Waiter:
        return Waiter(self.control)

    @property
    def served(self) -> Served | None:
        return history_of(self.model).served

    @property
    def is_blind(self) -> bool:
        return self.served is not None and self.served.has_vision is False

    def send(self, prompt: Prompt) -> AIMessage:
        # Ollama would drop the images, and the model would make up what they show.
        if prompt.images and self.served and self.is_blind:
            raise ImagesRefused(f"{model_name(self.model)} cannot see images. {self.served.vision_advice}")
        # While one request waits out a rate limit, new ones would only prolong it.
        held_up = history_of(self.model).held_up
        while held_up:
            self._sleep(POLL_SECONDS)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Fault),
            wait=_next_wait,
            stop=_gives_up,
            before_sleep=self._announce,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(self._attempt, prompt)
        except Fault as fault:
            advice = fault.advice
            if (fault.retry_after or 0) > LONGEST_WAIT_SECONDS:
                advice = f"The provider asks for a wait of {fault.retry_after:.0f} s."
            cause = self._safe(fault.cause).rstrip(".")
            message = f"{model_name(self.model)} failed: {cause}. {advice}".strip()
            failure = Blocked(message) if fault.kind == "blocked" else VideoLoopError(message)
            if prompt.images and fault.kind == "fatal" and _ABOUT_IMAGES.search(fault.cause):
                failure = ImagesRefused(message)
            if fault.quota:
                words = replace(prompt, parts=[part for part in prompt.parts if part not in prompt.footage])
                failure = OverQuota(message, fault.quota - estimated_tokens(words))
        finally:
            held_up.discard(threading.get_ident())
        # Raised out here so that the client's exception, which may hold the key, is not attached.
        raise failure

    def _attempt(self, prompt: Prompt, may_upload_again: bool = True) -> AIMessage:
        refusals = history_of(self.model).refusals
        # A copy, because another thread may learn of the same refusal while this request is under way.
        without = refusals | (set() if self.force_tool_choice else _FORCING)
        sent = replace(prompt, parts=list(map(self._uploaded, prompt.parts)))
        self.control.before_request()
        started = time.monotonic()
        try:
            reply = self._reply(sent, without)
        except Stopped:
            raise
        except Exception as error:
            is_known = provider_of(self.model) is not OTHER
            fault = diagnose(error, known_client=is_known, tokens=estimated_tokens(prompt))
            if is_constrained(prompt, without, self.served) and refuses_schema(error, fault):
                fault = replace(fault, refused="reply-schema")
            log.info("%s failed (%s): %s", model_name(self.model), fault.kind, self._safe(fault.cause))
            self._record(prompt, error=self._safe(fault.cause))
            if (status := ErrorBody.of(error).status) == 429:
                history_of(self.model).held_up.add(threading.get_ident())
            if may_upload_again and status == 403 and any(f.uri for f in sent.footage):
                return self._attempt(prompt, may_upload_again=False)  # The file went after it was checked.
            if fault.refused is None or fault.refused in without:
                raise fault from None
            refusals.add(fault.refused)
            return self._attempt(prompt)
        spend = spend_of(self.model, prompt, reply, time.monotonic() - started)
        tokens = spend.input_tokens, spend.output_tokens
        log.info("%s replied in %.1f s: %d tokens in, %d out", model_name(self.model), spend.seconds, *tokens)
        self.meter(spend)
        calls = [*reply.tool_calls, *reply.invalid_tool_calls]
        self._record(
            prompt,
            reply=str(reply.text),
            tool_calls=[{"name": one["name"], "arguments": one["args"]} for one in calls],
        )
        return reply

    def _reply(self, prompt: Prompt, without: set[Refusal]) -> AIMessage:
        """A resumed run can take the reply that its stop left behind, and so need not pay for it twice."""
        history, awaited = history_of(self.model), f"a reply from {model_name(self.model)}"
        earlier = history.left_behind.pop(prompt.digest, None) if history.left_behind else None
        requests = [earlier] if earlier else []
        try:
            if earlier:
                any(waited > REJOIN_SECONDS for waited in self._waiter.ticks(awaited, requests))
                if earlier.done() and not earlier.exception():
                    return earlier.result()
                requests = [] if earlier.done() else [earlier]
            requests.append(in_background(lambda: invoke(self.model, prompt, without, history.served)))
            # A client's own timeout starts again at each byte, and some hosts send spaces while they wait.
            if any(waited > history.timeout for waited in self._waiter.ticks(awaited, requests)):
                raise TimeoutError(f"there was no reply in {history.timeout:g} s")
        except Stopped:
            if not futures.wait(requests, GRACE_SECONDS, futures.FIRST_COMPLETED).done:
                history.left_behind[prompt.digest] = requests[0]
                raise
        return next(request for request in requests if request.done()).result()

    def _uploaded(self, part: Part) -> Part:
        if not (self.uploads and isinstance(part, Footage) and part.upload_as):
            return part
        try:
            return replace(part, uri=self.uploads.uri_of(part, self.model, self._waiter))
        except Exception as error:
            self.control.check()
            fault = diagnose(error, known_client=True)
        log.info("The upload failed (%s): %s", fault.kind, self._safe(fault.cause))
        raise fault

    def _record(self, prompt: Prompt, **outcome: Any) -> None:
        if self.keep:
            sent = {
                "model": model_name(self.model),
                "system": prompt.system,
                "prompt": list(map(_as_kept, prompt.parts)),
                "tools": prompt.tools,
            }
            self.keep(ModelCall.model_validate(sent | outcome))

    def _announce(self, attempt: tenacity.RetryCallState) -> None:
        cause = excerpt(self._safe(_fault_of(attempt).cause), 200)
        self.control.notify(f"Trying again in {attempt.upcoming_sleep:.1f} s: {cause}")

    def _sleep(self, seconds: float) -> None:
        self._waiter.sleep(seconds)

    def _safe(self, text: str) -> str:
        keys = [
            value.get_secret_value() for value in vars(self.model).values() if isinstance(value, SecretStr)
        ]
        return excerpt(redact(text, *keys), 500)


def _as_kept(part: Part) -> str | ShownImage | ShownFootage:
    if isinstance(part, Footage):
        return ShownFootage(
            footage=part.path, start=part.start, end=part.end, fps=None if part.is_agentic else part.fps
        )
    return ShownImage(image=part.path) if isinstance(part, Image) else part


def _next_wait(attempt: tenacity.RetryCallState) -> float:
    """A provider that keeps asking for short waits gets longer ones. One that asks for none gets none."""
    asked = _fault_of(attempt).retry_after
    return 0 if asked == 0 else max(asked or 0, _BACKOFF(attempt))


def _gives_up(attempt: tenacity.RetryCallState) -> bool:
    return (
        attempt.attempt_number >= ATTEMPTS[_fault_of(attempt).kind]
        or attempt.upcoming_sleep > LONGEST_WAIT_SECONDS
        or attempt.idle_for + attempt.upcoming_sleep > ALL_WAITS_SECONDS
    )


def _fault_of(attempt: tenacity.RetryCallState) -> Fault:
    fault = attempt.outcome.exception() if attempt.outcome else None
    assert isinstance(fault, Fault)
    return fault
