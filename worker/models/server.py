"""The process that `worker.models.host` starts: it answers JSON lines, and loads each model when first asked."""

import json
import os
import queue
import sys
import threading
from functools import cache
from typing import Any

import torch

from worker.models.generator.prompt import Prompt

_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_DEFAULTS = {"cpu": "Qwen/Qwen2.5-Coder-0.5B-Instruct", "cuda": "Qwen/Qwen2.5-Coder-7B-Instruct"}


@cache
def _generator(name: str) -> Any:
    from worker.models.generator.local import LocalGenerator

    return LocalGenerator.load(name)


def _answer(name: str, job: dict[str, Any]) -> Any:
    return [_generator(name).lines(Prompt(**job["prompt"]), job["count"] * (4 if _DEVICE == "cuda" else 1))]


def serve(name: str) -> None:
    name = _DEFAULTS[_DEVICE] if name == "auto" else name
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    jobs: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    threading.Thread(target=_read, args=(jobs,), daemon=True).start()
    while job := jobs.get():
        try:
            reply = {"answers": _answer(name, job)}
        except Exception as error:
            model = name if job["model"] == "generator" else f"the {job['model']}"
            cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
            reply = {"error": f"{model} could not be used ({cause})"}
        print(json.dumps({"number": job["number"], **reply}), file=replies, flush=True)


def _read(jobs: "queue.SimpleQueue[dict[str, Any]]") -> None:
    """Ends the process when its parent is gone, even in the middle of a download."""
    for line in sys.stdin:
        jobs.put(json.loads(line))
    os._exit(0)
