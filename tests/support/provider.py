"""A loopback server that speaks the providers' protocols, and replies from a script."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.protocols import as_json, protocol_at, reply_schema

SPECS = {"openai": "openai:gpt-5.5", "gemini": "google_genai:gemini-3.8-flash"}
# The server refuses this model's tools on the chat route, as OpenAI does.
NEEDS_RESPONSES = "gpt-5.6-luna"
ALL_SPECS = SPECS | {
    "responses": f"openai:{NEEDS_RESPONSES}",
    "anthropic": "anthropic:claude-haiku-4-5",
    "ollama": "ollama:qwen3-vl:32b",
}
PROVIDER_VARIABLES = (
    "OPENAI_",
    "GOOGLE_",
    "GEMINI_",
    "ANTHROPIC_",
    "AZURE_",
    "AWS_",
    "OLLAMA_",
    "OPENROUTER_",
)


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
    def __init__(self, script=None, keep_alive=False):
        self.script = script
        self.about = {}
        """By path, what the server says of its models."""
        self._server = _Server(("127.0.0.1", 0), _KeepAliveHandler if keep_alive else _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def flags(self, client="openai"):
        return ["--model", ALL_SPECS[client], "--base-url", self.url]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # The default drops connections from a batch's workers.


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        about = self.server.provider.about.get(self.path)
        self._send(Raw(200, about) if about else Raw(404, {"error": "not found"}))

    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        if len(content) < int(self.headers["Content-Length"]):
            return  # The client was killed while sending.
        if self.path.endswith("/api/show"):
            self.do_GET()
            return
        read, write = protocol_at(self.path)
        sent = read(json.loads(content))
        sent.headers, sent.path = {name.lower(): value for name, value in self.headers.items()}, self.path
        sent.port = self.client_address[1]
        if sent.body.get("model") == NEEDS_RESPONSES and sent.tools and "completions" in self.path:
            reply = http_error(400, "To use function tools, use /v1/responses.")
        else:
            reply = self.server.provider.script(sent)
        if not isinstance(reply, Raw) and reply_schema(sent.body):
            reply = as_json(reply)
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


class _KeepAliveHandler(_Handler):
    protocol_version = "HTTP/1.1"
