"""The host's end of the loopback ports that the user lets the tests reach."""

import os
import socket
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from index.errors import SargamError
from worker.sandbox.relay import relay


@contextmanager
def open_ports(folder: Path, ports: Iterable[int]) -> Iterator[None]:
    """Puts a socket in the folder for each port, which leads to that port on the loopback and nowhere else."""
    with ExitStack() as stack:
        for port in set(ports):
            if not 1024 <= port <= 65535:
                raise SargamError(f"the tests cannot be given port {port}; use one from 1024 to 65535")
            listener = listen_in(folder, str(port))
            stack.callback(listener.shutdown, socket.SHUT_RDWR)
            relay(listener, partial(socket.create_connection, ("localhost", port)))
        yield


def listen_in(folder: Path, name: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    # A socket's path may hold only 107 bytes.
    handle = os.open(folder, os.O_RDONLY)
    listener.bind(f"/proc/self/fd/{handle}/{name}")
    os.close(handle)
    (folder / name).chmod(0o666)
    listener.listen()
    return listener
