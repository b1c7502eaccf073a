"""Pytest's entry to the probe.

In `report` mode pytest runs as the user asked, and its results go to the host. In `serve` mode it stops before it
imports any of the project, and forks from there for each job that the host sends.
"""

from __future__ import annotations

import json
import os
import sys
import warnings
from collections.abc import Generator
from itertools import count
from typing import Any

import pytest

from .channel import Channel
from .children import Child
from .journal import Journal, listen
from .recorder import Hang, Recorder
from .warm import WarmServer

# Taken out of the environment, so that neither xdist's workers nor a pytest that a test starts answers the host.
_SETTINGS = json.loads(os.environ.pop("SARGAM_PROBE"))
del os.environ["PYTEST_PLUGINS"]
_job: dict[str, Any] = {}
_wanted_names: set[str] = set()
_stamps = count(10**9)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    # Pytest would rewrite the assertions of every installed plugin's package, for seconds, and could not cache that.
    getattr(early_config.pluginmanager.rewrite_hook, "_must_rewrite", set()).clear()
    channel, root = Channel(_SETTINGS["folder"]), _SETTINGS["root"]
    _job.update(_serve(channel, root, early_config) if _SETTINGS["mode"] == "serve" else _SETTINGS)
    _wanted_names.update(name for test in _job.get("tests") or () for name in test.partition("[")[0].split("::"))
    if _job["mode"] == "warm":
        early_config.pluginmanager.register(WarmServer(_SETTINGS["folder"], root))
        yield
        return
    recorder = Recorder(channel, root, _job)
    early_config.pluginmanager.register(recorder)
    recorder.begin()
    outcome = yield
    error = outcome.excinfo and outcome.excinfo[1]
    if isinstance(error, Hang) or type(error).__name__ == "ConftestImportFailure":
        recorder.report_error("conftest.py", error)
        channel.send("complete")


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(name: str) -> list[Any] | None:
    """Passes over the classes and functions that hold none of the job's tests, which in a long file saves seconds."""
    return [] if _wanted_names and name not in _wanted_names else None


def _serve(channel: Channel, root: str, config: Any) -> dict[str, Any]:
    """Returns only in a child, with that child's job."""
    for name in ("cov_source", "no_cov"):
        if hasattr(config.known_args_namespace, name):
            setattr(config.known_args_namespace, name, [])
    imported = {os.path.realpath(getattr(module, "__file__", None) or "/") for module in list(sys.modules.values())}
    channel.send("ready", imported=[path[len(root) + 1 :] for path in imported if path.startswith(root + "/")])
    listen()
    journal = Journal(root)
    for job in channel:
        files = {os.path.join(root, path): text.encode("latin-1") for path, text in job.get("files", {}).items()}
        if job.get("must_compile") and not all(map(_compiles, files.values())):
            channel.send("end", verdict="invalid")
            continue
        if files or job.get("trace") or job["mode"] == "warm":
            # A plain rerun finds what the run before it left, as it would on the user's machine.
            journal.roll_back()
        originals = {path: _replace(path, content) for path, content in files.items()}
        child = Child()
        if child.pid == 0:
            if job["mode"] != "warm":
                journal.watch()
            return job
        if job["mode"] != "warm":
            status = child.wait(job["seconds"])
            if files:
                journal.roll_back()
            for path, original in originals.items():
                _replace(path, original)
            channel.send("end", verdict="hung" if status is None else "ran", status=status)
    os._exit(0)


def _compiles(source: bytes) -> bool:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(source, "<candidate>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return False
    return True


def _replace(path: str, content: bytes | None) -> bytes | None:
    """Writes the file, or for None removes it, and returns what it held."""
    original = None
    if os.path.isfile(path):
        with open(path, "rb") as file:
            original = file.read()
    if content is None:
        os.remove(path)
        return original
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)
    # Cached bytecode is trusted when size and time match to the second, as two candidates' easily would.
    stamp = next(_stamps)
    os.utime(path, (stamp, stamp))
    return original


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Generator[None, Any, None]:
    options = config.option
    # A verdict needs every test's result, whatever fails before it.
    options.maxfail, options.continue_on_collection_errors, options.usepdb = 0, True, False
    if _job["mode"] != "report":
        options.numprocesses, options.dist, options.no_cov, options.tbstyle = 0, "no", True, "native"
        options.basetemp = options.basetemp or os.path.join(os.environ["HOME"], f"pytest-{_job['mode']}")
    if _job.get("scope"):
        paths = [os.path.join(str(config.invocation_params.dir), path) for path in _job["scope"]]
        config.args = [path for path in paths if os.path.exists(path)] or config.args
    yield
    if _job["mode"] != "report":
        sys.stdout.flush()
