"""A loopback server that speaks the OpenAI and Gemini protocols, and replies from a script."""

import base64
import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.chat_model import openai_parts
from support.script import Sent

SPECS = {"openai": "openai:gpt-5.5", "gemini": "google_genai:gemini-3.8-flash"}


@dataclass
class Raw:
    """An HTTP response as it is. A status of None drops the connection."""

    status: int | None
    body: object = ""
    headers: dict = field(default_factory=dict)


def http_error(status, message="It went wrong.", **headers):
    body = {"error": {"code": status, "message": message, "status": "ERROR"}}
    return Raw(status, body, {name.replace("_", "-"): value for name, value in headers.items()})


class Provider:
    def __init__(self, script=None):
        self.script = script
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def flags(self, client="openai"):
        return ["--model", SPECS[client], "--base-url", self.url]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # The default drops connections from a batch's workers.


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        if len(content) < int(self.headers["Content-Length"]):
            return  # The client was killed while sending.
        read, write = (
            (_from_gemini, _to_gemini) if "generateContent" in self.path else (_from_openai, _to_openai)
        )
        sent = read(json.loads(content))
        sent.headers, sent.path = {name.lower(): value for name, value in self.headers.items()}, self.path
        reply = self.server.provider.script(sent)
        raw = reply if isinstance(reply, Raw) else Raw(200, write(reply))
        if raw.status is not None:
            with contextlib.suppress(ConnectionError):
                self._send(raw)

    def _send(self, raw):
        body = (raw.body if isinstance(raw.body, str) else json.dumps(raw.body)).encode()
        self.send_response(raw.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **raw.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _from_openai(body):
    system, user = body["messages"]
    tools = {tool["function"]["name"]: tool["function"] for tool in body.get("tools", [])}
    forced = body.get("tool_choice") not in (None, "auto")
    return Sent(system["content"], openai_parts(user["content"]), tools, forced, body)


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
