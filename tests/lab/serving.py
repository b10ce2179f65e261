"""Asking a lab node's model a question, the way its user would."""

import json

from tests.lab.nodes import LAB, MODEL


def answer(node, question, port=8000):
    request = {"model": MODEL, "messages": [{"role": "user", "content": question}], "max_tokens": 12, "temperature": 0}
    url = f"http://127.0.0.1:{port}/v1/chat/completions"
    reply = LAB.node(node).execute("curl", "--silent", "--fail-with-body", "--json", json.dumps(request), url)
    return json.loads(reply.stdout)["choices"][0]["message"]["content"]
