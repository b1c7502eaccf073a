"""The process that `worker.models.host` starts: it answers JSON lines, and loads each model when first asked."""

import json
import os
import queue
import sys
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from worker.models.completer import Completer, Gap
from worker.models.editor import Draft, Editor
from worker.models.generator.loading import DEFAULTS, Generator, load_generator
from worker.models.generator.prompt import Prompt
from worker.models.weights import Model, trained

_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@lru_cache(maxsize=2)
def _small(model: Model, path: Path | None, written: float) -> Any:
    return (Editor if model == "editor" else Completer).load(path, _DEVICE)


@lru_cache(maxsize=1)
def _generator(name: str, adapter: Path | None, written: float) -> Generator:
    return load_generator(DEFAULTS[_DEVICE] if name == "auto" else name, _DEVICE, adapter)


def _answer(name: str, job: dict[str, Any]) -> Any:
    model, count = job["model"], job["count"] * (4 if _DEVICE == "cuda" else 1)
    path = trained(job["weights"] and Path(job["weights"]), model)
    # Training replaces a repository's weights while a worker keeps running.
    written = path.stat().st_mtime if path else 0.0
    if model == "generator":
        return [_generator(name, path, written).lines(Prompt(**prompt), count) for prompt in job["items"]]
    if model == "editor":
        return _small(model, path, written).refine([Draft(**draft) for draft in job["items"]], count)
    return _small(model, path, written).complete([Gap(**gap) for gap in job["items"]], count)


def serve(name: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    jobs: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    threading.Thread(target=_read, args=(jobs,), daemon=True).start()
    while job := jobs.get():
        try:
            reply = {"answers": _answer(name, job)}
        except Exception as error:
            cause = str(error).strip().partition("\n")[0][:300] or type(error).__name__
            reply = {"error": f"the {job['model']} could not be used ({cause})"}
        print(json.dumps({"number": job["number"], **reply}), file=replies, flush=True)


def _read(jobs: queue.SimpleQueue[dict[str, Any]]) -> None:
    """Ends the process when its parent is gone, even in the middle of a download."""
    for line in sys.stdin:
        jobs.put(json.loads(line))
    os._exit(0)
