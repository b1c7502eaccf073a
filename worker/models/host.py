"""Holds the models in a process of their own.

There they load and run without holding up the tests, can be stopped at any moment, and cannot take a repair down
with them. This module does not import torch.
"""

import itertools
import json
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from index.errors import SargamError
from worker.models.weights import Model

Lines = list[tuple[str, float]]
# Otherwise glibc hands each large tensor back to the kernel, and the next is faulted in page by page.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}


class Models:
    def __init__(self, name: str, home: Path) -> None:
        """The name is the generator's: a Hugging Face model or a folder, `auto` for the default, or `none`."""
        self.name, self.home = name, home
        self._child: subprocess.Popen[bytes] | None = None
        self._replies: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
        self._numbers = itertools.count()
        self._turn = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._child:
            self._child.kill()
            self._child.wait()

    def start(self) -> None:
        """Begins to load, unless the process is up already."""
        if self.name == "none" or (self._child and self._child.poll() is None):
            return
        # Isolated, so that neither the caller's PYTHONPATH nor the current folder can supply a `worker`.
        launch = f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r}); import worker.models.server"
        # Importing torch and transformers makes so many objects that the collector would walk them again and again.
        launch = f"import gc; gc.set_threshold(100_000); {launch}"
        threads = str(max(len(os.sched_getaffinity(0)) // 2, 1))
        self._child = subprocess.Popen(
            [sys.executable, "-I", "-c", f"{launch}; worker.models.server.serve(sys.argv[1])", self.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"OMP_NUM_THREADS": threads, **_KEEP_MEMORY, **os.environ},
            start_new_session=True,
        )
        self._replies = queue.SimpleQueue()
        threading.Thread(target=_listen, args=(self._child, self._replies), daemon=True).start()

    def ask(
        self, model: Model, items: list[dict[str, Any]], count: int, weights: Path | None, check: Callable[[], None]
    ) -> list[Lines]:
        """Up to `count` lines for each prompt, draft or gap. Raises SargamError if the model cannot be used."""
        job = {"model": model, "items": items, "count": count, "weights": weights and str(weights)}
        with self._turn:
            number = next(self._numbers)
            assert self._child and self._child.stdin
            try:
                self._child.stdin.write(json.dumps({"number": number, **job}).encode() + b"\n")
                self._child.stdin.flush()
            except OSError, ValueError:
                self._replies.put(None)
            while True:
                check()
                try:
                    reply = self._replies.get(timeout=0.1)
                except queue.Empty:
                    continue
                if reply is None:
                    raise SargamError("the models' process ended, perhaps for want of memory")
                # The answer to a question that an earlier repair gave up on may still arrive.
                if reply["number"] == number:
                    if "error" in reply:
                        raise SargamError(reply["error"])
                    return [[(line, probability) for line, probability in lines] for lines in reply["answers"]]


def _listen(child: subprocess.Popen[bytes], replies: queue.SimpleQueue[dict[str, Any] | None]) -> None:
    assert child.stdout
    with child.stdout:
        for line in child.stdout:
            replies.put(json.loads(line))
    replies.put(None)
