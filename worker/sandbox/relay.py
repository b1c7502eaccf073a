"""Carries connections from one listening socket to another address. It runs on both sides of the sandbox's wall.

As a program, inside: `relay.py FOLDER PORT...` serves each port on the loopback from the socket FOLDER/PORT.
"""

import os
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

_MOST_CONNECTIONS = 128


def relay(listener: socket.socket, connect: Callable[[], socket.socket]) -> None:
    """Serves in the background until the listener is shut down."""
    room = threading.Semaphore(_MOST_CONNECTIONS)

    def carry(client: socket.socket) -> None:
        with suppress(OSError), client, connect() as server:
            answers = threading.Thread(target=_pour, args=(server, client), daemon=True)
            answers.start()
            _pour(client, server)
            answers.join()
        room.release()

    def serve() -> None:
        with suppress(OSError), listener:
            while room.acquire():
                threading.Thread(target=carry, args=(listener.accept()[0],), daemon=True).start()

    threading.Thread(target=serve, daemon=True).start()


def _pour(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        if target.family != socket.AF_UNIX:
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while chunk := source.recv(2**16):
            target.sendall(chunk)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _connect(path: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(path)
    return connection


def main(folder: str, *ports: str) -> None:
    listeners = [(socket.create_server(("127.0.0.1", int(port))), port) for port in ports]
    with suppress(OSError):
        listeners += [(socket.create_server(("::1", int(port)), family=socket.AF_INET6), port) for port in ports]
    if not os.fork():
        for listener, port in listeners:
            relay(listener, partial(_connect, f"{folder}/{port}"))
        threading.Event().wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
