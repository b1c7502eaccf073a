"""JSON lines to and from the host."""

from __future__ import annotations

import json
import os
import socket
from collections.abc import Iterator
from typing import Any


class Channel:
    def __init__(self, folder: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        # A socket's path may hold only 107 bytes.
        handle = os.open(folder, os.O_RDONLY)
        self._socket.connect(f"/proc/self/fd/{handle}/socket")
        os.close(handle)
        # Tests may replace these while they run.
        self._encode, self._write = json.JSONEncoder().encode, os.write

    def send(self, event: str, **fields: Any) -> None:
        # The leading newline closes whatever a killed writer left unfinished.
        data = ("\n" + self._encode({"event": event, **fields}) + "\n").encode()
        while data:
            data = data[self._write(self._socket.fileno(), data) :]

    def close(self) -> None:
        self._socket.close()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        with self._socket.makefile("rb") as lines:
            yield from map(json.loads, lines)
