"""Follows a recipe in the sandbox, within limits of time and disk."""

import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from uv import find_uv_bin

from index.errors import SargamError
from worker.contract.request import Request
from worker.runners.checkers.hooks import SETTINGS as HOOKS
from worker.sandbox.bubblewrap import SYSTEM_PATH, Mount
from worker.sandbox.folders import scratch_folder
from worker.sandbox.process import Process
from worker.sandbox.sandbox import open_sandbox, publish
from worker.setup.proxy import Proxy
from worker.setup.pythons import Python
from worker.setup.recipe import Recipe
from worker.setup.registries import PYPI, Registries
from worker.setup.sources import Sources

SECONDS = 20 * 60
DISK_BYTES = 20 * 2**30
INSIDE = sorted(Path(__file__).with_name("inside").glob("[!_]*.py"))

_LEFT_FREE = 2**28
TRUST = "SSL_CERT_FILE REQUESTS_CA_BUNDLE PIP_CERT CURL_CA_BUNDLE GIT_SSL_CAINFO CARGO_HTTP_CAINFO NODE_EXTRA_CA_CERTS"


class SetupFailed(SargamError):
    def __init__(self, message: str, output: str) -> None:
        super().__init__(message)
        self.output = output
        """The end of what the commands printed. It is untrusted text."""


@dataclass(frozen=True)
class Environment:
    variables: dict[str, str]
    visible: tuple[Path, ...]
    python: Python

    def applied_to(self, request: Request) -> Request:
        # With the command settled, nobody searches the environment for pytest from the host.
        project = replace(request.project, test=request.project.test or ("python", "-m", "pytest"))
        return replace(request, project=project, variables=self.variables, visible=self.visible)


def environment_in(files: Path, python: Python) -> Environment:
    """The host uses these paths as names alone: anything under `files` may be a link that set-up made."""
    venv = str(files / "venv")
    variables = {"PATH": f"{venv}/bin:{files}/tools:{SYSTEM_PATH}", "VIRTUAL_ENV": venv, "CI": "true"}
    variables |= {"UV_PROJECT_ENVIRONMENT": venv, "UV_PYTHON": f"{venv}/bin/python", "UV_PYTHON_DOWNLOADS": "never"}
    return Environment(variables | {"UV_NO_SYNC": "1"}, (files, python.installation, Path(find_uv_bin())), python)


def build(
    files: Path,
    sources: Sources,
    python: Python,
    recipe: Recipe,
    registries: Registries,
    sandboxed: bool,
    check: Callable[[], None],
) -> None:
    request = environment_in(files, python).applied_to(Request(sources.project, sandboxed=sandboxed))
    with scratch_folder() as export:
        sources.export(export)
        with open_sandbox(export, request) as sandbox, Proxy(folder := sandbox.folder(), registries) as proxy:
            if sandboxed:
                os.chown(files, sandbox.user, -1)
            inside = sandbox.inside(folder)
            job = {"files": str(files), "root": str(sandbox.root(folder)), "uv": find_uv_bin()}
            job["hooks"] = HOOKS if sources.project.needs.hooks else ""
            publish(folder, "job.json", json.dumps({**job, "tag": sources.tag(), "steps": recipe.steps}).encode())
            publish(folder, "authority.pem", proxy.authority)
            publish(folder, "constraints.txt", recipe.constraints.encode())
            if registries.index.url != PYPI:
                # A variable would overrule the project's own choice of index, as a file of the system's does not.
                mirror = f"[[index]]\nurl = {json.dumps(registries.index.url)}\ndefault = true\n"
                publish(folder, "uv/uv.toml", mirror.encode())
            for script in INSIDE:
                publish(folder, script.name, script.read_bytes())
            variables = _installer_variables(registries, inside)
            command = (str(python.program), "-I", str(inside / "install.py"))
            mounts = [Mount(files, files, writable=True)]
            process = sandbox.start(command, folder=folder, variables=variables, mounts=mounts, services=False)
            if _watch(process, files, check):
                remedy = proxy.trouble or "correct the project's files or its `setup` setting"
                raise SetupFailed(f"set-up failed: {_cause(process.output)}; {remedy}", process.output)


def _installer_variables(registries: Registries, inside: Path) -> dict[str, str]:
    private = " ".join(address.url for address in registries.private)
    return {
        **dict.fromkeys(TRUST.split(), str(inside / "authority.pem")),
        "XDG_CONFIG_DIRS": str(inside),
        "PIP_INDEX_URL": registries.index.url,
        **dict.fromkeys(("UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL") if private else (), private),
        "PIP_TRUSTED_HOST": " ".join(each.origin[1] for each in registries.reachable if each.origin[0] == "http"),
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "UV_CONSTRAINT": str(inside / "constraints.txt"),
        "UV_HTTP_TIMEOUT": "180",
        "UV_NO_SYNC": "0",
    }


def _watch(process: Process, files: Path, check: Callable[[], None]) -> int:
    """The exit status. Environments can be too large for a sized tmpfs, so the disk is watched instead."""
    deadline = time.monotonic() + SECONDS
    measure_below = shutil.disk_usage(files).free - DISK_BYTES
    while (status := process.wait(0.1)) is None:
        check()
        free, problem = shutil.disk_usage(files).free, ""
        if time.monotonic() > deadline:
            problem = f"took more than {SECONDS} seconds; install less, with the `setup` setting"
        elif free < _LEFT_FREE:
            problem = "ran out of disk; the operator must make room under SARGAM_HOME"
        elif free < measure_below:
            # Others write to this disk too.
            measured = subprocess.run(["du", "-sk", files], capture_output=True).stdout
            room = DISK_BYTES - 1024 * int(measured.split()[0])
            measure_below = free - room
            if room < 0:
                problem = f"wrote more than {DISK_BYTES >> 20} MiB; install less, with the `setup` setting"
        if problem:
            raise SetupFailed(f"set-up {problem}", process.output)
    return status


def _cause(output: str) -> str:
    """The installer ends by naming the command that failed."""
    *said, last = re.sub(r"[^\n -~]", "", output).strip().splitlines() or ["no output"]
    first_error = next((at for at, line in enumerate(said) if re.match(r"(?i) *(error\b|x )", line)), -3)
    complaint = " ".join(" ".join(said[first_error:]).split())[:400]
    return f"{last[:200]} ({complaint})" if complaint else last[:200]
