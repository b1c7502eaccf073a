"""Runs the user's own command in a new sandbox and a fresh process."""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from worker.contract.check import Command
from worker.contract.patch import Files
from worker.contract.results import COMMAND, Result, Run
from worker.runners.traces import Paths, diagnosed
from worker.runners.wire import Listener, gather
from worker.sandbox.process import Process
from worker.sandbox.sandbox import Sandbox, publish

_PROBE = Path(__file__).with_name("probe")


def start_probed(sandbox: Sandbox, command: Command, files: Files, job: Mapping[str, Any]) -> tuple[Process, Listener]:
    """Starts the command so that any pytest in it loads the probe."""
    folder = sandbox.folder()
    for module in _PROBE.glob("*.py"):
        publish(folder, f"python/sargam_probe/{module.name}", module.read_bytes())
    listener, inside = Listener(folder), sandbox.inside(folder)
    settings = json.dumps({**job, "folder": str(inside), "root": str(sandbox.root(folder))})
    variables = {**job.get("variables", {}), "PYTEST_PLUGINS": "sargam_probe.plugin", "SARGAM_PROBE": settings}
    process = sandbox.start(command, folder=folder, files=files, variables=variables, python_path=[inside / "python"])
    return process, listener


def finish(process: Process, deadline: float, check: Callable[[], None]) -> int | None:
    """Waits for the exit status, and stops the command if the deadline comes first."""
    while (status := process.wait(min(0.1, deadline - time.monotonic()))) is None and time.monotonic() < deadline:
        check()
    process.stop()
    return status


def run_fresh(
    sandbox: Sandbox,
    command: Command,
    files: Files,
    seconds: float,
    check: Callable[[], None],
    **job: Any,
) -> Run:
    began = time.monotonic()
    deadline = began + seconds
    process, listener = start_probed(sandbox, command, files, {**job, "mode": "report"})
    runs = []
    with closing(listener):
        # A wrapper such as `make test` may call pytest more than once.
        while wire := listener.accept(process, deadline, check):
            with closing(wire):
                runs.append(gather(wire.events(deadline, check, "complete")))
    status = finish(process, deadline, check)
    elapsed = time.monotonic() - began
    if not runs:
        return by_exit_status(sandbox, process, status, elapsed)
    results: dict[str, Result] = {}
    for run in runs:
        results = {**results, **run.results, **{test: old for test, old in results.items() if old.status == "failed"}}
    return Run(results, all(run.complete for run in runs) and status is not None, status, elapsed, process.output)


def by_exit_status(sandbox: Sandbox, process: Process, status: int | None, seconds: float) -> Run:
    """Reads a command that never reached pytest as one test, with whatever it printed of its failure."""
    result = Result(COMMAND, "passed" if status == 0 else "failed", seconds)
    if status != 0:
        result = diagnosed(result, process.output, Paths(sandbox.snapshot.files, sandbox.project.folder))
        result = replace(result, kind="Hang") if status is None else result
    return Run({COMMAND: result}, status is not None, status, seconds, process.output)
