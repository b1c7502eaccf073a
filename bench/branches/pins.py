"""Reads from a commit's files which version of a checker it runs, with what options, and its Node packages."""

import json
import re
from functools import cache
from pathlib import Path

import yaml
from uv import find_uv_bin

from bench.branches.environments import PYTHON, install
from index.git import git
from worker.replay.case import read

_PINNING = re.compile(r"[^/]*lock[^/]*$|[^/]*requirements.*\.txt$|pyproject\.toml$|setup\.py$|tox\.ini$|package\.json$")
_NODE_TOOLS = {
    "eslint": r"eslint|standard|^(globals|typescript|prettier)$",
    "standard": r"^standard$",
    "tsc": r"^@types/|^vitest$",
    "tests": r"^(jest|ts-jest|babel-jest|vitest|mocha|chai|typescript|@types/(jest|node))$|^@babel/(?!cli)|^babel-pl",
}


def checker_at(clone: Path, commit: str, check: tuple[str, ...], language: str) -> tuple[list[str], list[str]]:
    """The checker's package with its version, then its plugins; and the options that pre-commit gives it."""
    name = {"tsc": "typescript"}.get(check[0], check[0])
    hook = _hook(clone, commit, "ruff-format" if check[:2] == ("ruff", "format") else name)
    options = [word for word in hook.get("args", []) if not re.search("fix|install-types|non-interactive", word)]
    plugins = [each for each in hook.get("additional_dependencies", []) if re.match(r"flake8[\w.=-]+$", each)]
    if language == "node":
        plugins = [each for each in node_packages(clone, commit, "prettier-plugin", own=False) if name == "prettier"]
    version = hook.get("version") or _pinned(clone, commit, name)
    if language == "node":
        return [f"{name}@{version}", *plugins] if version else [], options
    month = git(clone, "log", "-1", "--format=%cs", commit)[:7]
    package = f"{name}=={version}" if version else _latest(name, f"{month}-01")
    # Black before 22.3 imports a name that Click has since dropped.
    plugins += ["click<8.1"] * bool(re.match(r"black==(1\d|2[01]|22\.1)(\.|$)", package))
    return [package, *plugins], options


def node_packages(clone: Path, commit: str, pattern: str, own: bool = True) -> list[str]:
    """By major version, so that many commits share one environment."""
    manifest = json.loads(read(clone, commit, "package.json") or "{}")
    wanted = {name: spec for name, spec in manifest.get("devDependencies", {}).items() if re.search(pattern, name)}
    wanted |= manifest.get("dependencies", {}) if own else {}
    majors = {name: re.match(r"[\^~>=]*(0\.\d+|\d+)", spec) for name, spec in sorted(wanted.items())}
    packages = [f"{name}@{major[1]}" for name, major in majors.items() if major]
    # Vitest 0 cannot be kept from writing to `node_modules`.
    return ["vitest@1" if each.startswith("vitest@0.") else each for each in packages]


def node_tools(program: str) -> str:
    """A pattern for the development dependencies that the program needs, besides those of the tests."""
    return "|".join(filter(None, (_NODE_TOOLS["tests"], _NODE_TOOLS.get(program))))


def _hook(clone: Path, commit: str, name: str) -> dict:
    settings = yaml.safe_load(read(clone, commit, ".pre-commit-config.yaml")) or {}
    for repository in settings.get("repos", []):
        version = re.fullmatch(r"v?([\d.]+(b\d)?)", str(repository.get("rev")))
        for hook in repository["hooks"]:
            if hook["id"] in (name, f"{name}-check"):
                return {**hook, "version": version and name.split("-")[0] in repository["repo"] and version[1]}
    return {}


def _pinned(clone: Path, commit: str, name: str) -> str | None:
    files = sorted(filter(_PINNING.match, git(clone, "ls-tree", "-r", "--name-only", commit).split("\n")))
    text = b"\n".join(read(clone, commit, path) for path in files).decode(errors="replace")
    forms = (
        rf'name = "{name}"\nversion = "',
        rf'"node_modules/{name}": {{\s+"version": "',
        rf'\n"?{name}@.*:\n  version:? "?',
        rf"[\s\"'/]{name}(?:==|@)",
        rf'"{name}": "[\^~]?',
    )
    return next((found[1] for form in forms if (found := re.search(form + r"(\d+\.\d+[\w.]*)", text))), None)


@cache
def _latest(name: str, day: str) -> str:
    options = ("--no-deps", "--no-header", "--no-annotate", "--only-binary=:all:", f"--python-version={PYTHON}")
    return install(find_uv_bin(), "pip", "compile", "-", *options, f"--exclude-newer={day}", stdin=name).split()[0]
