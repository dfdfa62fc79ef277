"""One call to a chat model, with the only retries there are."""

import base64
import itertools
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import tenacity
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from pydantic import SecretStr

from videoloop.errors import VideoLoopError
from videoloop.models.chat.faults import Fault, diagnose
from videoloop.models.chat.pricing import spend_of
from videoloop.models.chat.prompting import Part
from videoloop.models.chat.providers import GEMINI, OPENAI, model_name, provider_of
from videoloop.redaction import redact
from videoloop.settings import Detail
from videoloop.text import excerpt
from videoloop.usage import Spend

ATTEMPTS = 6
LONGEST_WAIT_SECONDS = 300
_BACKOFF = tenacity.wait_exponential_jitter(initial=0.5, jitter=0.25)

# Ids of the clients whose server has refused a forced tool choice. At worst, a reused id is asked politely.
_unforceable: set[int] = set()


class Blocked(VideoLoopError):
    """The provider's content filter refused the request or the reply."""


@dataclass(frozen=True)
class Prompt:
    system: str
    parts: Sequence[Part]
    detail: Detail
    tools: Sequence[dict[str, Any]] = ()


@dataclass(frozen=True)
class Transport:
    model: BaseChatModel
    force_tool_choice: bool
    meter: Callable[[Spend], None]
    notify: Callable[[str], None]
    before_request: Callable[[], None]

    def send(self, prompt: Prompt) -> AIMessage:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_worth_retrying),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=self._wait,
            reraise=True,
        )
        try:
            return retrying(self._attempt, prompt)
        except Fault as fault:
            advice = fault.advice
            if fault.retry_after:
                advice = f"The provider asks for a wait of {fault.retry_after:.0f} s."
            kind = Blocked if fault.kind == "blocked" else VideoLoopError
            message = f"{model_name(self.model)} failed: {self._safe(fault.cause).rstrip('.')}. {advice}"
        # Raised out here so that the client's exception, which may hold the key, is not attached.
        raise kind(message.strip())

    def _attempt(self, prompt: Prompt) -> AIMessage:
        provider = provider_of(self.model)
        forced = self.force_tool_choice and id(self.model) not in _unforceable
        bound = (
            self.model.bind_tools(prompt.tools, **_forcing(provider) if forced else {})
            if prompt.tools
            else self.model
        )
        messages = [SystemMessage(prompt.system), HumanMessage(_content(prompt, provider))]
        # Gemini sends this only when it is given call by call.
        options: dict[str, Any] = (
            {"media_resolution": f"MEDIA_RESOLUTION_{prompt.detail.upper()}"} if provider == GEMINI else {}
        )
        self.before_request()
        started = time.monotonic()
        try:
            reply = bound.invoke(messages, **options)
        except Exception as error:
            fault = diagnose(error, known_client=provider is not None)
            if fault.kind != "tool-choice" or not forced:
                raise fault from None
            _unforceable.add(id(self.model))
            return self._attempt(prompt)
        sent = [prompt.system, json.dumps(prompt.tools), *prompt.parts]
        self.meter(spend_of(sent, prompt.detail, reply, time.monotonic() - started, model_name(self.model)))
        return reply

    def _wait(self, attempt: tenacity.RetryCallState) -> float:
        fault = attempt.outcome.exception() if attempt.outcome else None
        assert isinstance(fault, Fault)
        wait = _BACKOFF(attempt) * fault.patience if fault.retry_after is None else fault.retry_after
        if attempt.attempt_number < ATTEMPTS:
            self.notify(f"Trying again in {wait:.1f} s: {excerpt(self._safe(fault.cause), 120)}")
        return wait

    def _safe(self, text: str) -> str:
        keys = [
            value.get_secret_value() for value in vars(self.model).values() if isinstance(value, SecretStr)
        ]
        return excerpt(redact(text, *keys), 500)


def _forcing(provider: str | None) -> dict[str, Any]:
    return {"tool_choice": "any", **({"parallel_tool_calls": False} if provider == OPENAI else {})}


def _worth_retrying(error: BaseException) -> bool:
    return (
        isinstance(error, Fault)
        and error.kind == "passing"
        and (error.retry_after or 0) <= LONGEST_WAIT_SECONDS
    )


def _content(prompt: Prompt, provider: str | None) -> list[str | dict[Any, Any]]:
    blocks: list[str | dict[Any, Any]] = []
    detail = {"detail": prompt.detail} if provider == OPENAI else {}
    for is_text, parts in itertools.groupby(prompt.parts, key=lambda part: isinstance(part, str)):
        if is_text:
            blocks.append({"type": "text", "text": "\n\n".join(map(str, parts))})
            continue
        for image in parts:
            assert not isinstance(image, str)
            url = f"data:image/jpeg;base64,{base64.b64encode(image.jpeg).decode()}"
            blocks.append({"type": "image_url", "image_url": {"url": url, **detail}})
    return blocks
