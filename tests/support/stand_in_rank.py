"""One rank of a stand-in engine. The first serves, and passes each request through all the others. Run it as a file."""

import os
import socket
import time

import openai_server

MEETING = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
ACTIVATIONS = bytes(32768)


def lead():
    with socket.create_server(MEETING, backlog=256) as listener:
        others = [listener.accept()[0] for _ in range(int(os.environ["WORLD_SIZE"]) - 1)]
    complete = openai_server.Handler.complete

    def through_the_others(handler, body):
        for other in others:
            other.sendall(ACTIVATIONS)
            assert other.recv(len(ACTIVATIONS), socket.MSG_WAITALL) == ACTIVATIONS
        return complete(handler, body)

    openai_server.Handler.complete = through_the_others
    openai_server.main()


def follow():
    while True:
        try:
            leader = socket.create_connection(MEETING)
            break
        except OSError:
            time.sleep(0.1)
    print(f"rank {os.environ['RANK']} joined", flush=True)
    while received := leader.recv(len(ACTIVATIONS)):
        leader.sendall(received)
    time.sleep(3600)  # as a real rank does that has lost its leader


(lead if os.environ["RANK"] == "0" else follow)()
