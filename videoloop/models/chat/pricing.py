"""What one call took, in tokens and dollars."""

import json
from collections.abc import Sequence

from langchain_core.messages import AIMessage

from videoloop.memory.tokens import count_tokens
from videoloop.models.chat.prompting import Part
from videoloop.settings import Detail
from videoloop.usage import Spend

# Gemini's figures, used only when a server reports no usage.
IMAGE_TOKENS: dict[Detail, int] = {"low": 280, "high": 1120}


def spend_of(sent: Sequence[Part], detail: Detail, reply: AIMessage, seconds: float, priced_as: str) -> Spend:
    images = sum(not isinstance(part, str) for part in sent)
    usage = reply.usage_metadata
    if usage and usage["input_tokens"]:
        spend = Spend(
            input_tokens=usage["input_tokens"],
            cached_tokens=usage.get("input_token_details", {}).get("cache_read") or 0,
            output_tokens=usage["output_tokens"],
            reasoning_tokens=usage.get("output_token_details", {}).get("reasoning") or 0,
        )
    else:
        text_tokens = sum(count_tokens(part) for part in sent if isinstance(part, str))
        said = reply.text + "".join(json.dumps(call["args"], ensure_ascii=False) for call in reply.tool_calls)
        spend = Spend(
            input_tokens=text_tokens + images * IMAGE_TOKENS[detail],
            output_tokens=count_tokens(said),
            estimated=True,
        )
    return spend.model_copy(
        update={"calls": 1, "images": images, "seconds": seconds, "cost": price(priced_as, spend)}
    )


def price(model_name: str, spend: Spend) -> float | None:
    """List prices of the model's maker, from genai-prices. None for a model that it does not know."""
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=spend.input_tokens,
        cache_read_tokens=min(spend.cached_tokens, spend.input_tokens),
        output_tokens=spend.output_tokens,
    )
    try:
        return float(calc_price(usage, model_name.rpartition("/")[2]).total_price)
    except LookupError:
        return None
