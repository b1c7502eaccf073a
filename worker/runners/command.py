"""Chooses the test command, and explains one that could not run any test."""

import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from index.errors import SargamError
from worker.project import Command
from worker.runners.results import COMMAND, Run
from worker.sandbox.sandbox import SERVICE_FAILED


def own_pytest(folders: list[Path], variables: Mapping[str, str]) -> Command:
    """Pytest from the active environment, else from one in the project, else from `PATH`."""
    if not variables.get("VIRTUAL_ENV"):
        for python in (folder / name / "bin/python" for folder in folders for name in (".venv", "venv")):
            if python.exists():
                return (str(python), "-m", "pytest")
    path = variables.get("PATH")
    pytest = shutil.which("pytest", path=path)
    for name in ("python", "python3"):
        found = shutil.which(name, path=path)
        if found and (not pytest or Path(found).parent == Path(pytest).parent):
            return (name, "-m", "pytest")
    return ("pytest",)


def check_tests_ran(run: Run, command: Command) -> None:
    shown = shlex.join(command)
    said = [line.strip() for line in run.output.splitlines() if line.strip()]
    complaint = next((line for line in reversed(said) if "error" in line.lower()), said[-1] if said else "no output")
    if COMMAND not in run.results:
        if not run.results and run.complete:
            raise SargamError(f"`{shown}` found no tests; run Sargam where they are, or give their command after `--`")
        if not run.results and run.status is not None:
            raise SargamError(f"`{shown}` ran no test ({complaint}); correct the test command")
    elif re.search(r"No module named '?pytest", run.output) or (run.status == 127 and command[0] == "pytest"):
        raise SargamError(f"`{shown}` has no pytest; activate the project's environment or run `pip install pytest`")
    elif run.status in (126, 127):
        raise SargamError(f"the test command `{shown}` cannot be run ({complaint}); correct it or put it on PATH")
    elif run.status == SERVICE_FAILED:
        raise SargamError(f"a service did not start ({complaint}); correct the `services` setting")
    elif run.output.startswith(("bwrap:", "cp:", "setpriv:", "prlimit:")):
        raise SargamError(f"the sandbox did not start ({said[0]}); run `sargam doctor`")
    elif run.status == 4 and "pytest" in shown:
        raise SargamError(f"pytest refused its arguments or settings ({complaint}); correct them")
