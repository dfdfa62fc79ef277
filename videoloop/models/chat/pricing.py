"""What one call took, in tokens and dollars."""

import contextlib
import json
from typing import Annotated

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from pydantic import BaseModel, Field, ValidationError

from videoloop.memory.budget import count_tokens
from videoloop.models.chat.wire import Prompt
from videoloop.models.providers import model_name, provider_of
from videoloop.settings import Detail
from videoloop.usage import Spend

# Gemini's figures, used only when a server reports no usage.
IMAGE_TOKENS: dict[Detail, int] = {"low": 280, "high": 1120}
# Anthropic's client moves cache writes from the first name to the others.
_CACHE_WRITES = ("cache_creation", "ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")

# Far more than any model's context.
_Count = Annotated[int, Field(ge=0, le=100_000_000)]


class _Reported(BaseModel):
    """Usage that can be believed."""

    input_tokens: Annotated[_Count, Field(gt=0)]
    output_tokens: _Count
    input_token_details: dict[str, _Count | None] = {}
    output_token_details: dict[str, _Count | None] = {}


def spend_of(model: BaseChatModel, prompt: Prompt, reply: AIMessage, seconds: float) -> Spend:
    try:
        usage = _Reported.model_validate(reply.usage_metadata)
    except ValidationError:
        spend, written = _estimate(prompt, reply), 0
    else:
        spend = Spend(
            input_tokens=usage.input_tokens,
            cached_tokens=min(usage.input_token_details.get("cache_read") or 0, usage.input_tokens),
            output_tokens=usage.output_tokens,
            reasoning_tokens=usage.output_token_details.get("reasoning") or 0,
        )
        written = sum(usage.input_token_details.get(name) or 0 for name in _CACHE_WRITES)
    cost = price(model, spend, written, sum(one.sound_tokens for one in prompt.footage if not one.is_agentic))
    return spend.model_copy(
        update={"calls": 1, "images": len(prompt.images), "seconds": seconds, "cost": cost}
    )


def estimated_tokens(prompt: Prompt) -> int:
    text = sum(count_tokens(part) for part in prompt.everything if isinstance(part, str))
    footage = sum(footage.tokens(prompt.detail or "low") for footage in prompt.footage)
    return text + len(prompt.images) * IMAGE_TOKENS[prompt.detail or "high"] + footage


def _estimate(prompt: Prompt, reply: AIMessage) -> Spend:
    said = str(reply.text)
    with contextlib.suppress(RecursionError):  # Such a reply is refused later.
        said += "".join(json.dumps(call["args"], ensure_ascii=False) for call in reply.tool_calls)
    return Spend(input_tokens=estimated_tokens(prompt), output_tokens=count_tokens(said), estimated=True)


def price(model: BaseChatModel, spend: Spend, cache_writes: int = 0, sound_tokens: int = 0) -> float | None:
    """List prices, from genai-prices. None for a model that it does not know."""
    from genai_prices import Usage, calc_price

    provider = provider_of(model)
    if provider.is_free:
        return 0
    usage = Usage(
        input_tokens=spend.input_tokens,
        cache_read_tokens=spend.cached_tokens,
        cache_write_tokens=min(cache_writes, spend.input_tokens - spend.cached_tokens),
        # Some models charge more for sound. The client does not say how much of the input was.
        input_audio_tokens=min(sound_tokens, spend.input_tokens - spend.cached_tokens),
        output_tokens=spend.output_tokens,
    )
    name = model_name(model).rpartition("/")[2]
    try:
        return float(calc_price(usage, name, provider_id=provider.price_list).total_price)
    except LookupError:
        return None
