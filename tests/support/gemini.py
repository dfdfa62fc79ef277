"""The loopback server with Gemini's Files API too. A script is sent an uploaded file as its bytes."""

import base64
import contextlib
import copy
import io
import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import av

from support.protocols import protocol_at
from support.provider import Provider, Raw, _Handler, http_error
from support.videos import read_time


@dataclass
class Upload:
    key: str
    mime_type: str
    expires: datetime
    polls_left: int
    fails: bool
    content: bytes = b""

    @property
    def state(self):
        return "PROCESSING" if self.polls_left > 0 else "FAILED" if self.fails else "ACTIVE"


class Gemini(Provider):
    def __init__(self, script=None):
        super().__init__(script)
        self._server.RequestHandlerClass = _FilesHandler
        self.files = {}
        self.log = []
        """start, upload, get, delete and generate, in the order in which they came."""
        self.polls, self.fails, self.lifetime = 0, False, timedelta(hours=48)
        """What the next uploads will be like."""
        self.faults = {}
        """By kind of request, a reply to give once."""
        self.after = lambda kind, name: None
        """Called once a request has had its effect. It may hold the reply up, or give another."""


class _FilesHandler(_Handler):
    @property
    def gemini(self):
        return self.server.provider

    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        if "generateContent" in self.path:
            self._reply("generate", lambda: self._generate(json.loads(content)))
        elif self.headers["X-Goog-Upload-Command"] == "start":
            self._reply(
                "start", lambda: self._start(json.loads(content)["file"]["name"].removeprefix("files/"))
            )
        else:
            self._reply("upload", lambda: self._receive(content))

    def do_GET(self):
        def poll():
            self.gemini.files[self._name].polls_left -= 1
            return Raw(200, self._described())

        self._reply("get", lambda: self._gone(self._name) or poll())

    def do_DELETE(self):
        self._reply(
            "delete", lambda: self._gone(self._name) or (self.gemini.files.pop(self._name) and Raw(200, {}))
        )

    @property
    def _name(self):
        return self.path.rpartition("/")[2]

    def _reply(self, kind, usual):
        self.gemini.log.append(kind)
        reply = self.gemini.faults.pop(kind, None) or usual()
        with contextlib.suppress(ConnectionError):
            self._send(self.gemini.after(kind, self._name) or reply)

    def _start(self, name):
        gemini, headers = self.gemini, self.headers
        expires = datetime.now(UTC) + gemini.lifetime
        key, mime_type = headers["x-goog-api-key"], headers["X-Goog-Upload-Header-Content-Type"]
        gemini.files[name] = Upload(key, mime_type, expires, gemini.polls, gemini.fails)
        return Raw(200, {}, {"X-Goog-Upload-URL": f"{gemini.url}/upload/{name}"})

    def _receive(self, content):
        self.gemini.files[self._name].content += content
        status = "final" if "finalize" in self.headers["X-Goog-Upload-Command"] else "active"
        return Raw(200, {"file": self._described()}, {"X-Goog-Upload-Status": status})

    def _described(self):
        file = self.gemini.files[self._name]
        return {
            "name": f"files/{self._name}",
            "uri": f"{self.gemini.url}/v1beta/files/{self._name}",
            "state": file.state,
            "expirationTime": file.expires.isoformat(),
            **({"error": {"code": 13, "message": "The file failed to be processed."}} if file.fails else {}),
        }

    def _gone(self, name):
        if name not in self.gemini.files or self.gemini.files[name].key != self.headers["x-goog-api-key"]:
            return file_gone(name)
        return None

    def _generate(self, body):
        inlined = copy.deepcopy(body)
        for part in filter(lambda part: "fileData" in part, inlined["contents"][0]["parts"]):
            name = (part["fileData"].get("fileUri") or part["fileData"]["file_uri"]).rpartition("/")[2]
            if gone := self._gone(name):
                return gone
            if self.gemini.files[name].state != "ACTIVE":
                return http_error(400, f"The File {name} is not in an ACTIVE state and usage is not allowed.")
            part["inlineData"] = {"data": base64.urlsafe_b64encode(self.gemini.files[name].content)}
        read, write = protocol_at(self.path)
        sent = read(inlined)
        sent.body = body
        reply = self.gemini.script(sent)
        return reply if isinstance(reply, Raw) else Raw(200, write(reply))


def file_gone(name="abc123"):
    return http_error(403, f"You do not have permission to access the File {name} or it may not exist.")


def media_part(sent):
    (part,) = [part for part in sent.body["contents"][0]["parts"] if "text" not in part]
    return part


def played(content):
    """The time drawn into each frame of an MP4 or FLAC file, and how many seconds of it are loud."""
    times, loud = [], 0.0
    with av.open(io.BytesIO(content)) as container:
        for frame in container.decode():
            if isinstance(frame, av.VideoFrame):
                frame.to_image().save(jpeg := io.BytesIO(), "JPEG")
                times.append(read_time(jpeg.getvalue()))
            elif abs(frame.to_ndarray()).max() > 0.1:
                loud += frame.samples / frame.sample_rate
    return times, loud
