"""A real torch.distributed program behind an OpenAI-style API: each answer is an all-reduce over every rank."""

import json
import os
import signal
from http.server import BaseHTTPRequestHandler, HTTPServer

import torch
import torch.distributed as dist

RANK = int(os.environ["RANK"])


def sum_of_ranks():
    total = torch.tensor([RANK + 1])
    dist.all_reduce(total)
    return int(total)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply({"data": [{"id": os.environ["RAILYARD_SERVED_NAME"]}]})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.reply({"choices": [{"message": {"content": f"the ranks add up to {sum_of_ranks()}"}}]})

    def reply(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


assert os.path.exists(os.path.join(os.environ["RAILYARD_MODEL_PATH"], "config.json"))
dist.init_process_group("gloo")
if os.environ.get("FAULTY_RANK") == str(RANK):
    os.kill(os.getpid(), signal.Signals[os.environ["FAULT"]])
if RANK == 0:
    HTTPServer((os.environ["RAILYARD_HOST"], int(os.environ["RAILYARD_PORT"])), Handler).serve_forever()
while True:
    sum_of_ranks()
