"""A web site on loopback, for tests of URLs."""

import mimetypes
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    """`pages` maps a path to its content, to a status, or to a function that is given the handler."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = {}
        self.requests = []
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *failure):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def paths(self):
        return [path for path, _ in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.requests.append((path, self.headers))
        page = self.server.pages.get(path, 404)
        with suppress(ConnectionError):
            if isinstance(page, int):
                self.send_error(page)
            elif callable(page):
                page(self)
            else:
                self.reply(page)

    def reply(self, content, *, cut_after=None, headers=None):
        content = content.encode() if isinstance(content, str) else content
        asked = re.match(r"bytes=(\d+)-", self.headers.get("Range", ""))
        start = int(asked[1]) if asked else 0
        self.send_response(206 if asked else 200)
        usual = {
            "Content-Type": mimetypes.guess_type(self.path.partition("?")[0])[0] or "text/html",
            "Content-Length": len(content) - start,
            "Content-Range": asked and f"bytes {start}-{len(content) - 1}/{len(content)}",
        }
        for name, value in (usual | (headers or {})).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content[start:][:cut_after])

    def log_message(self, *details):
        pass
