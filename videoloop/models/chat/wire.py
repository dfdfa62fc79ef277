"""A prompt as the messages and options that a particular client takes."""

import base64
import copy
import hashlib
import itertools
import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from videoloop.media.frames.images import from_jpeg, to_jpeg
from videoloop.models.chat.faults import Refusal
from videoloop.models.chat.prompting import Part
from videoloop.models.chat.tool_schemas import as_tool_call, describe_tools, reply_schema
from videoloop.models.limits import Served
from videoloop.models.providers import OLLAMA, PROVIDERS, Options, provider_of
from videoloop.settings import Detail
from videoloop.tools.base import Footage, Image

SMALL_SIDE: dict[Detail, int] = {"low": 512, "high": 896}
SMALL_REPLY_TOKENS = 1500


@dataclass(frozen=True)
class Prompt:
    system: str
    parts: Sequence[Part]
    detail: Detail | None
    """None leaves it to the provider, which for Gemini is high for images and low for video."""
    tools: Sequence[dict[str, Any]] = ()
    repeated: int = 0
    """How many of the first parts later calls will repeat, which makes them worth caching."""
    takes_several: bool = False
    """Whether the reply may hold more than one tool call."""

    @property
    def everything(self) -> list[Part]:
        return [self.system, json.dumps(self.tools), *self.parts]

    @property
    def footage(self) -> list[Footage]:
        return [part for part in self.parts if isinstance(part, Footage)]

    @property
    def images(self) -> list[Image]:
        return [part for part in self.parts if isinstance(part, Image)]

    @property
    def digest(self) -> str:
        """Of what is sent, wherever its files lie."""
        sent = [self.system, self.tools, self.detail, _blocks(self.parts, {})]
        return hashlib.sha256(ascii(sent).encode()).hexdigest()


def is_constrained(prompt: Prompt, without: Collection[Refusal], served: Served | None) -> bool:
    """Whether the tools go as a schema for the reply."""
    return bool(served and prompt.tools and "reply-schema" not in without)


def invoke(
    model: BaseChatModel, prompt: Prompt, without: Collection[Refusal], served: Served | None
) -> AIMessage:
    provider, profile = provider_of(model), model.profile or {}
    options = provider.call_options(prompt.detail) if prompt.detail else {}
    schema = reply_schema(prompt.tools) if is_constrained(prompt, without, served) else None
    if schema:
        prompt = replace(prompt, system=f"{prompt.system}\n\n{describe_tools(prompt.tools)}", tools=())
    if served:
        options |= _local_options(model, served, schema)
        prompt = _with_small_images(prompt) if served.is_small else prompt
    if prompt.footage:  # Gemini's other route drops the frame rate.
        options["use_interactions_api"] = False
    if provider.has_responses_route:
        model, storage = _routed(model, prompt, without)
        options |= storage
    if provider is PROVIDERS[OLLAMA]:
        prompt = _for_ollama(prompt)

    # A write to the cache costs extra, so only what will be read again is marked.
    cached: list[Options] = []
    parts, image_options = prompt.parts, provider.image_options(prompt.detail or "high")
    if (caching := provider.caching(model)) and "cache-marks" not in without:
        options |= caching.options
        if cached := _blocks(parts[: prompt.repeated], image_options):
            cached += [{}] if caching.is_own_block else []
            cached[-1] |= caching.mark
            parts = parts[prompt.repeated :]
    messages = [SystemMessage(prompt.system), HumanMessage([*cached, *_blocks(parts, image_options)])]

    if not prompt.tools:
        reply = model.invoke(messages, **options)
        return as_tool_call(reply) if schema else reply
    forced = "forced-tool-choice" not in without and profile.get("tool_choice", True)
    only_one = {} if prompt.takes_several else provider.forcing_options
    forcing: Options = {"tool_choice": "any", **only_one} if forced else {}
    return model.bind_tools(prompt.tools, **forcing).invoke(messages, **options)


def _routed(model: Any, prompt: Prompt, without: Collection[Refusal]) -> tuple[BaseChatModel, Options]:
    """/responses keeps what it is sent unless told not to. Other servers' chat routes refuse the option."""
    if "chat-completions" in without:
        model = model.model_copy(update={"use_responses_api": True})
    stores = model.store is None and model._use_responses_api({"tools": prompt.tools})
    return model, {"store": False} if stores else {}


def _local_options(model: Any, served: Served, schema: Options | None) -> Options:
    """Unless told to think, a small model is kept from thinking, and from running on for minutes."""
    if provider_of(model) is PROVIDERS[OLLAMA]:
        brief = {"reasoning": False, "options": {"num_ctx": model.num_ctx, "num_predict": SMALL_REPLY_TOKENS}}
        return {"format": schema} | (brief if served.is_small and not model.reasoning else {})
    # Given as LangChain's own option, a schema makes the client raise on a reply that was cut off.
    body: Options = {}
    if schema:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "call", "schema": schema}}
    if served.is_small and served.kind in ("llama.cpp", "vLLM") and not model.reasoning_effort:
        body |= {"chat_template_kwargs": {"enable_thinking": False}, "max_tokens": SMALL_REPLY_TOKENS}
    return {"extra_body": body}


def _with_small_images(prompt: Prompt) -> Prompt:
    """A local model's time and tokens grow with an image's pixels."""
    side = SMALL_SIDE[prompt.detail or "high"]
    parts = [
        replace(part, jpeg=to_jpeg(from_jpeg(part.jpeg), max_side=side)) if isinstance(part, Image) else part
        for part in prompt.parts
    ]
    return replace(prompt, parts=parts)


def _for_ollama(prompt: Prompt) -> Prompt:
    """Its client sends images apart from the text, and its server puts each where the text says [img]."""
    parts: list[Part] = []
    for part in prompt.parts:
        parts += [re.sub(r"\[(?=img[]-])", "[ ", part)] if isinstance(part, str) else ["[img]", part]
    return replace(prompt, parts=parts, tools=list(map(_with_objects_described, prompt.tools)))


def _with_objects_described(tool: Options) -> Options:
    """Ollama's client keeps only the type and description of an argument that is an object."""
    tool = copy.deepcopy(tool)
    for argument in tool["function"]["parameters"]["properties"].values():
        if "properties" in argument:
            described = argument.pop("description", "")
            argument["description"] = f"{described} Its schema: {json.dumps(argument, ensure_ascii=False)}"
    return tool


def _blocks(parts: Sequence[Part], image_options: Options) -> list[Options]:
    """Images go as `image_url`, which every client takes. Not all take LangChain's own image block."""
    blocks: list[Options] = []
    for is_text, group in itertools.groupby(parts, key=lambda part: isinstance(part, str)):
        if is_text:
            blocks.append({"type": "text", "text": "\n\n".join(map(str, group))})
            continue
        for part in group:
            assert not isinstance(part, str)
            if isinstance(part, Footage):
                blocks.append(_media_block(part))
                continue
            url = f"data:image/jpeg;base64,{base64.b64encode(part.jpeg).decode()}"
            blocks.append({"type": "image_url", "image_url": {"url": url, **image_options}})
    return blocks


def _media_block(footage: Footage) -> Options:
    """Gemini's own block. LangChain's standard one loses `video_metadata`."""
    block: Options = {"type": "media", "mime_type": footage.mime_type}
    block |= {"file_uri": footage.uri} if footage.uri else {"data": footage.file.read_bytes()}
    if footage.fps is None:
        return block
    if footage.is_agentic:
        return block | {"media_processing": "AGENTIC"}
    # Left to explore the video by itself, the model would ignore the rate.
    return block | {"video_metadata": {"fps": footage.fps}, "media_processing": "STATIC"}
