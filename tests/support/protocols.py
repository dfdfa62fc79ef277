"""Each provider's requests as a `Sent`, and a `Reply` as its response."""

import base64
import json
from dataclasses import replace

from support.chat_model import openai_parts
from support.script import Sent


def protocol_at(path):
    """How to read a request to this path, and how to write its response."""
    if "generateContent" in path:
        return _from_gemini, _to_gemini
    others = {
        "responses": (_from_responses, _to_responses),
        "messages": (_from_anthropic, _to_anthropic),
        "chat": (_from_ollama, _to_ollama),
    }
    return others.get(path.partition("?")[0].rpartition("/")[2], (_from_openai, _to_openai))


def _from_openai(body):
    system, user = body["messages"]
    tools = {tool["function"]["name"]: tool["function"] for tool in body.get("tools", [])}
    forced = body.get("tool_choice") not in (None, "auto")
    return Sent(system["content"], openai_parts(user["content"]), tools or _forms(body), forced, body)


def reply_schema(body):
    return body.get("format") or body.get("response_format", {}).get("json_schema", {}).get("schema")


def _forms(body):
    """The tools that a schema for the reply allows."""
    schema = reply_schema(body)
    forms = schema.get("anyOf", [schema]) if schema else []
    return {form["properties"]["tool"]["enum"][0]: {"parameters": form} for form in reversed(forms)}


def as_json(reply):
    """A reply's calls as a model under a schema writes them."""
    written = [
        given if isinstance(given, str) else json.dumps({"tool": name, **given})
        for name, given in reply.calls
    ]
    return replace(reply, text=reply.text + "".join(written), calls=())


def _to_openai(reply):
    calls = [
        {
            "id": f"call-{number}",
            "type": "function",
            "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)},
        }
        for number, (name, given) in enumerate(reply.calls)
    ]
    message = {"role": "assistant", "content": reply.text or None, "tool_calls": calls or None}
    ending = {"blocked": "content_filter"}.get(reply.ending, reply.ending)
    usage = {
        "prompt_tokens": 1000,
        "completion_tokens": 100,
        "total_tokens": 1100,
        "prompt_tokens_details": {"cached_tokens": 400},
        "completion_tokens_details": {"reasoning_tokens": 30},
    }
    choices = [{"index": 0, "message": message, "finish_reason": ending}]
    return {"id": "reply", "model": "scripted", "choices": choices, "usage": usage if reply.usage else None}


def _from_gemini(body):
    (user,) = body["contents"]
    parts = [
        part["text"] if "text" in part else base64.urlsafe_b64decode(part["inlineData"]["data"])
        for part in user["parts"]
    ]
    tools = {tool["name"]: tool for group in body.get("tools", []) for tool in group["functionDeclarations"]}
    forced = body.get("toolConfig", {}).get("functionCallingConfig", {}).get("mode") == "ANY"
    return Sent(body["systemInstruction"]["parts"][0]["text"], parts, tools, forced, body)


def _to_gemini(reply):
    parts = [{"text": reply.text}] if reply.text else []
    parts += [{"functionCall": {"name": name, "args": given}} for name, given in reply.calls]
    ending = {"stop": "STOP", "length": "MAX_TOKENS", "blocked": "SAFETY"}[reply.ending]
    if any(isinstance(given, str) for _, given in reply.calls):
        parts, ending = [], "MALFORMED_FUNCTION_CALL"
    usage = {
        "promptTokenCount": 1000,
        "candidatesTokenCount": 70,
        "thoughtsTokenCount": 30,
        "cachedContentTokenCount": 400,
        "totalTokenCount": 1100,
    }
    candidates = [{"content": {"role": "model", "parts": parts}, "finishReason": ending}]
    return {"candidates": candidates, **({"usageMetadata": usage} if reply.usage else {})}


def _from_responses(body):
    system, user = body["input"]
    parts = [
        block["text"] if "text" in block else base64.b64decode(block["image_url"].partition(",")[2])
        for block in user["content"]
    ]
    tools = {tool["name"]: tool for tool in body.get("tools", [])}
    return Sent(system["content"], parts, tools, body.get("tool_choice") == "required", body)


def _to_responses(reply):
    text = {"type": "output_text", "text": reply.text, "annotations": []}
    output = [{"type": "message", "id": "message", "role": "assistant", "content": [text]}] * bool(reply.text)
    output += [
        {
            "type": "function_call",
            "call_id": f"call-{number}",
            "name": name,
            "arguments": given if isinstance(given, str) else json.dumps(given),
        }
        for number, (name, given) in enumerate(reply.calls)
    ]
    reason = {"stop": None, "length": "max_output_tokens", "blocked": "content_filter"}[reply.ending]
    usage = {
        "input_tokens": 1000,
        "output_tokens": 100,
        "total_tokens": 1100,
        "input_tokens_details": {"cached_tokens": 400},
        "output_tokens_details": {"reasoning_tokens": 30},
    }
    return {
        "id": "reply",
        "object": "response",
        "model": "scripted",
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "output": output,
        "usage": usage if reply.usage else None,
    }


def _from_anthropic(body):
    (user,) = body["messages"]
    parts = [
        block["text"] if "text" in block else base64.b64decode(block["source"]["data"])
        for block in user["content"]
    ]
    tools = {tool["name"]: {"parameters": tool["input_schema"]} for tool in body.get("tools", [])}
    return Sent(body["system"], parts, tools, body.get("tool_choice", {}).get("type") == "any", body)


def _to_anthropic(reply):
    content = [{"type": "text", "text": reply.text}] if reply.text else []
    content += [
        {"type": "tool_use", "id": f"call-{number}", "name": name, "input": _parsed(given)}
        for number, (name, given) in enumerate(reply.calls)
    ]
    usage = {
        "input_tokens": 600,
        "cache_read_input_tokens": 400,
        "output_tokens": 100,
        "output_tokens_details": {"thinking_tokens": 30},
    }
    return {
        "id": "reply",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": content,
        "stop_reason": {"stop": "end_turn", "length": "max_tokens", "blocked": "refusal"}[reply.ending],
        "usage": usage if reply.usage else {},
    }


def _from_ollama(body):
    system, user = body["messages"]
    # As the server does: each image takes the place of an [img], and those left over go first.
    images = list(map(base64.b64decode, user.get("images", [])))
    first, *rest = user["content"].split("[img]", len(images))
    placed = [part for pair in zip(images, rest, strict=False) for part in pair]
    parts = [*images[len(rest) :], first, *placed]
    tools = {tool["function"]["name"]: tool["function"] for tool in body.get("tools", [])}
    return Sent(system["content"], parts, tools or _forms(body), False, body)


def _to_ollama(reply):
    calls = [{"function": {"name": name, "arguments": _parsed(given)}} for name, given in reply.calls]
    usage = {"prompt_eval_count": 1000, "eval_count": 100} if reply.usage else {}
    message = {"role": "assistant", "content": reply.text, "tool_calls": calls}
    return {"model": "scripted", "message": message, "done": True, "done_reason": reply.ending, **usage}


def _parsed(arguments):
    """These servers parse the arguments themselves, and drop them if they are malformed."""
    return {} if isinstance(arguments, str) else arguments
