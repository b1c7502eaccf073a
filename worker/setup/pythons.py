"""Chooses, among the host's interpreters, the one that a project asks for."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from index.errors import SargamError
from worker.setup.poetry import specifiers
from worker.setup.sources import Sources

_OLDEST = Version("3.8")


@dataclass(frozen=True, order=True)
class Python:
    version: Version
    program: Path

    @property
    def installation(self) -> Path:
        return self.program.parent.parent

    def is_release(self, wanted: str) -> bool:
        return self.version.release[:2] == Version(wanted).release[:2]


def installed_pythons() -> list[Python]:
    """Oldest first, from `PATH`, pyenv, uv and the tool cache of GitHub's runners."""
    home = Path.home()
    stores = {
        Path(os.environ.get("PYENV_ROOT") or home / ".pyenv"): "versions/*/bin",
        Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or home / ".local/share/uv/python"): "*/bin",
        Path(os.environ.get("RUNNER_TOOL_CACHE") or "/opt/hostedtoolcache"): "Python/*/*/bin",
    }
    folders = [Path(sys.base_prefix, "bin"), *filter(Path.is_absolute, map(Path, os.get_exec_path()))]
    folders += [folder for store, pattern in stores.items() for folder in store.glob(pattern)]
    programs = {program.resolve() for folder in folders for program in folder.glob("python3.*")}
    return sorted(python for program in programs if (python := _identify(program)))


@cache
def _identify(program: Path) -> Python | None:
    installation = program.parent.parent
    if not re.fullmatch(r"python3\.\d+", program.name) or not any(installation.glob(f"lib*/{program.name}/os.py")):
        return None
    # The sandbox is shown the whole installation, and these hold the operator's own files too.
    if Path.home().is_relative_to(installation) or installation == Path.home() / ".local":
        return None
    try:
        said = subprocess.run([program, "-V"], capture_output=True, text=True, timeout=20).stdout
    except OSError, subprocess.TimeoutExpired:
        return None
    number = re.search(r"3\.\d+\.\d+", said)
    return Python(Version(number[0]), program) if number and Version(number[0]) >= _OLDEST else None


def choose_python(sources: Sources) -> Python:
    """The `python` setting, else the CI job's version, else `.python-version`, else Sargam's own or the oldest."""
    project, installed = sources.project, installed_pythons()
    ranges = [] if project.python else _allowed(sources)
    fitting = [each for each in installed if not ranges or any(each.version in allowed for allowed in ranges)]
    pinned = project.python or _pinned(sources)
    own = f"3.{sys.version_info.minor}"
    for wanted in filter(None, (project.python or project.job_python, pinned or own)):
        if matches := [python for python in fitting if python.is_release(wanted)]:
            return next((python for python in matches if str(python.version) == wanted), matches[-1])
    if fitting and not pinned:
        return max(python for python in fitting if python.is_release(str(fitting[0].version)))
    asked = " and ".join(filter(None, (pinned, " or ".join(map(str, ranges)))))
    present = ", ".join(dict.fromkeys(str(python.version) for python in installed)) or "none"
    raise SargamError(
        f"the project asks for Python {asked} and this machine has {present}; install it ({_OLDEST} or later) with "
        "`uv python install` or pyenv, or choose another with the `python` setting"
    )


def _pinned(sources: Sources) -> str:
    text = next(filter(None, (sources.text(f"{up}.python-version") for up in sources.upwards)), "")
    found = re.search(r"^(?:c?python[-@]?)?(\d\.\d{1,2}(\.\d{1,3})?)", text, re.MULTILINE)
    return found[1] if found else ""


def _allowed(sources: Sources) -> list[SpecifierSet]:
    manifest = sources.toml("pyproject.toml")
    legacy = sources.text("setup.cfg") + sources.text("setup.py")
    declared = re.search(r"""python_requires *= *["']?([<>=~!][<>=~!\d.*, ]+)""", legacy)
    poetry = manifest.get("tool", {}).get("poetry", {}).get("dependencies", {}).get("python", "")
    text = manifest.get("project", {}).get("requires-python") or poetry or (declared[1] if declared else "")
    try:
        # Installers ignore a wildcard after an inequality, which older projects often have.
        return [SpecifierSet(re.sub(r"([<>]=?[\d.]+)\.\*", r"\1", each)) for each in specifiers(text) if each]
    except InvalidSpecifier:
        raise SargamError(f"the project's Python versions, {text[:80]!r}, cannot be read; correct them") from None
