"""The data in awx/, and a stand-in for AWX's API that stores what it is given."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import yaml

from tests.lab.host import ROOT

GIVEN = {"organizations": ["Default"], "projects": ["Railyard"], "inventories": ["Railyard"], "credentials": ["SSH"]}


class Loader(yaml.SafeLoader):
    pass


Loader.add_constructor("!unsafe", Loader.construct_scalar)


def data(name):
    return yaml.load((ROOT / "awx" / f"{name}.yml").read_text(), Loader)


def job_templates():
    return {template["name"]: template for template in data("job_templates")["controller_templates"]}


class Api(BaseHTTPRequestHandler):
    """Objects are at /api/v2/KIND/ID/. Below one are its survey and its lists of related ids."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        kind, number, part = self.place()
        if part == "survey_spec":
            return self.reply(200, self.server.objects[number].get(part, {}))
        wanted = dict(parse_qsl(urlsplit(self.path).query))
        kind = wanted.pop("type", "job_template") + "s" if kind == "unified_job_templates" else kind
        found = [
            item
            for item in self.server.objects
            if (item["id"] in self.server.objects[number].get(part, []) if part else item["kind_of_object"] == kind)
            and all(str(item.get(key, value)) == value for key, value in wanted.items())
        ]
        return self.reply(200, {"count": len(found), "next": None, "results": found})

    def do_POST(self):
        kind, number, part = self.place()
        if part == "survey_spec":
            self.server.objects[number][part] = self.body()
            return self.reply(200, {})
        if part:
            self.server.objects[number].setdefault(part, []).append(self.body()["id"])
            return self.reply(204, None)
        return self.reply(201, add(self.server.objects, kind, self.body()))

    def do_PATCH(self):
        item = self.server.objects[self.place()[1]]
        item.update(self.body())
        self.reply(200, item)

    def place(self):
        kind, number, part, *_ = [*urlsplit(self.path).path.strip("/").split("/")[2:], None, None, None]
        return kind, number and int(number), part

    def body(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("X-API-Product-Name", "AWX")
        self.send_header("X-API-Product-Version", "24.6.1")
        self.end_headers()
        self.wfile.write(b"" if body is None else json.dumps(body).encode())


def add(objects, kind, fields):
    url = f"/api/v2/{kind}/{len(objects)}/"
    own = {"id": len(objects), "kind_of_object": kind, "type": kind.removesuffix("s"), "url": url}
    objects.append({**fields, **own, "related": {"survey_spec": f"{url}survey_spec/"}})
    return objects[-1]


@contextlib.contextmanager
def serving():
    """Gives the address, and the list of all objects, by id."""
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        server.objects = [{"id": 0, "kind_of_object": None}]
        for kind, names in GIVEN.items():
            for name in names:
                add(server.objects, kind, {"name": name})
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", server.objects
        finally:
            server.shutdown()
