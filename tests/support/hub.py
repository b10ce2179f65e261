"""A model hub on loopback: as much of the protocol as huggingface_hub uses to download a model."""

import contextlib
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from tests.support.checkpoints import COMMIT


class Hub(ThreadingHTTPServer):
    """Serves `directory` as the model acme/tiny."""

    def __init__(self, directory, token=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files = {str(p.relative_to(directory)): p.read_bytes() for p in directory.rglob("*") if p.is_file()}
        self.token = token
        self.claimed_sizes = {}
        self.withheld = set()
        self.sent = []
        self.url = f"http://127.0.0.1:{self.server_port}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        name = path.partition(f"/acme/tiny/resolve/{COMMIT}/")[2]
        if "/acme/tiny/" not in path:
            self.answer(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        elif hub.token and self.headers["Authorization"] != f"Bearer {hub.token}":
            self.answer(401, b"{}", {"X-Error-Code": "GatedRepo"})
        elif path.endswith(("/revision/main", f"/revision/{COMMIT}")):
            self.answer(200, json.dumps({"id": "acme/tiny", "sha": COMMIT}).encode())
        elif "/revision/" in path:
            self.answer(404, b"{}", {"X-Error-Code": "RevisionNotFound"})
        elif "/tree/" in path:
            sizes = {**{file: len(content) for file, content in hub.files.items()}, **hub.claimed_sizes}
            listing = [{"type": "file", "path": file, "size": size, "oid": "0" * 40} for file, size in sizes.items()]
            self.answer(200, json.dumps(listing).encode())
        elif name in hub.files.keys() - hub.withheld:
            hub.sent += [name] if self.command == "GET" else []
            etag = hashlib.sha256(hub.files[name]).hexdigest()
            self.answer(200, hub.files[name], {"ETag": f'"{etag}"', "X-Repo-Commit": COMMIT})
        else:
            self.answer(403, b"{}")

    do_HEAD = do_GET

    def answer(self, code, body, headers=None):
        self.send_response(code)
        for header, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(header, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(directory, token=None):
    with Hub(directory, token) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
