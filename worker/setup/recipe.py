"""Works out from a project's files which commands install it and what its tests need."""

import configparser
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from worker.contract.check import Command
from worker.contract.project import Project
from worker.setup import poetry
from worker.setup.registries import PYPI
from worker.setup.sources import Sources

_INSTALL = ("uv", "pip", "install")
_TESTING = {"test", "tests", "testing", "pytest", "unittest", "unit"}
_DEVELOPING = {"dev", "develop", "development", "devel", "ci", "local"}
_CHECKING = {"lint", "linting", "format", "formatting", "style", "typing", "types", "check", "checks"}
_ALWAYS = {"base", "common", "main", "default", "prod", "production", "runtime"}
_FILLER = {"requirements", "dependencies", "deps", "txt", "in", "pip", ""}
_PLUGINS = {
    r"--cov\b": "pytest-cov",
    r"--numprocesses|[\s\"']-n[ =]?(auto|logical|\d)": "pytest-xdist",
    r"--timeout\b": "pytest-timeout",
    r"\basyncio_mode\b": "pytest-asyncio",
}

Step = tuple[Command, ...]
"""Commands to try until one succeeds."""


@dataclass(frozen=True)
class Recipe:
    steps: tuple[Step, ...]
    constraints: str = ""


def write_recipe(sources: Sources) -> Recipe:
    project = sources.project
    if project.setup:
        return Recipe((((*_INSTALL, "pip"),), *((command,) for command in project.setup), *_checkers(project)))
    manifest = sources.toml("pyproject.toml")
    if _locked_by_uv(sources):
        recipe = Recipe(_uv(project, manifest))
    elif "poetry" in manifest.get("tool", {}) or sources.has("poetry.lock"):
        recipe = _poetry(sources, manifest)
    else:
        recipe = Recipe(tuple(_pip(sources, manifest)))
    steps = (*recipe.steps, *_as_ci_does(sources), *_pytest(sources, manifest), *_checkers(project))
    return Recipe(steps, recipe.constraints)


def _as_ci_does(sources: Sources) -> Iterator[Step]:
    """Some of it may serve only CI's other steps, so a failure is left for the checks to name."""
    needs, folder = sources.project.needs, sources.project.folder
    files = filter(sources.has, (posixpath.relpath(path, folder) for path in sorted(needs.files)))
    wanted = [("-r", f"./{name}", *_own_index(sources, name)) for name in files]
    for words in (*wanted, *((package,) for package in sorted(needs.packages))):
        yield ((*_INSTALL, *words), ("true",))


def _checkers(project: Project) -> Iterator[Step]:
    """A pinned one comes last, and so wins over the same tool from a job whose log gave no version."""
    for tool in sorted(project.needs.tools):
        yield ((*_INSTALL, tool), (*_INSTALL, tool.partition("==")[0]), ("true",))


def _for_tests(names: Iterable[str], project: Project) -> list[str]:
    """Of extras, groups or files: those for testing, else for developing, and for checking if there are checks."""
    words = {name: set(re.split(r"[-_./]", name.lower())) - _FILLER for name in names}
    has_testing = any(each and each <= _TESTING for each in words.values())
    wanted = _TESTING | (set() if has_testing else _DEVELOPING)
    needs = project.needs
    if project.checks or project.format or needs.tools:
        wanted |= _DEVELOPING | _CHECKING
    return [name for name, each in words.items() if each <= _ALWAYS] + [
        name for name, each in words.items() if (each and each <= wanted) or name in needs.groups
    ]


def _flags(flag: str, values: Iterable[str]) -> Command:
    return tuple(f"{flag}={value}" for value in values)


def _extras(project: Project, manifest: Mapping[str, Any]) -> list[str]:
    return _for_tests(manifest.get("project", {}).get("optional-dependencies", {}), project)


def _groups(project: Project, manifest: Mapping[str, Any]) -> Command:
    return _flags("--group", _for_tests(manifest.get("dependency-groups", {}), project))


def _locked_by_uv(sources: Sources) -> bool:
    folders = sources.project.folder.split("/")
    members = ((up, "/".join(folders[-up.count("/") :])) for up in sources.upwards[1:])
    return sources.has("uv.lock") or any(f'= "{member}"' in sources.text(f"{up}uv.lock") for up, member in members)


def _uv(project: Project, manifest: Mapping[str, Any]) -> tuple[Step, ...]:
    sync = ("uv", "sync", "--all-packages", *_flags("--extra", _extras(project, manifest)), *_groups(project, manifest))
    # Locking again follows a mirror and a changed manifest, but can fail where the lock as it stands installs.
    # The last attempt is for a project that insists on another version of uv.
    return ((sync, (*sync, "--frozen"), (*sync, "--frozen", "--no-config")),)


def _pip(sources: Sources, manifest: Mapping[str, Any]) -> Iterator[Step]:
    project, tox = sources.project, _tox(sources)
    files = [name for name in sources.requirement_files() if not sources.has(f"{name.removesuffix('.in')}.txt")]
    for name in _for_tests(files, project):
        yield ((*_INSTALL, "-r", name, *_own_index(sources, name)),)
    if needed := [*tox["deps"], *manifest.get("tool", {}).get("uv", {}).get("dev-dependencies", [])]:
        # These may rest on what only tox can supply, and the tests will name whatever they really lack.
        yield ((*_INSTALL, *needed), ("true",))
    legacy = sources.text("setup.py") + sources.text("setup.cfg")
    declared = re.findall(r"""["'\s(](\w+)["']?\]? *[:=]""", legacy) if "extras_require" in legacy else []
    extras = dict.fromkeys([*_extras(project, manifest), *_for_tests(declared, project), *tox["extras"]])
    groups = _groups(project, manifest)
    editable = (*_INSTALL, "-e", f".[{','.join(extras)}]" if extras else ".", *groups)
    if sources.has("setup.py") or ("build-system" in manifest and ("project" in manifest or "[metadata]" in legacy)):
        yield (editable,)
    elif "project" in manifest:
        # An application may list its dependencies and not be a package.
        yield (editable, (*_INSTALL, "-r", "pyproject.toml", *_flags("--extra", extras), *groups))
    elif groups:
        yield ((*_INSTALL, *groups),)


def _own_index(sources: Sources, name: str) -> Command:
    """Left in the file, an index would lose to the operator's mirror, where a stranger may own a private name."""
    text = sources.text(name)
    included = (posixpath.join(posixpath.dirname(name), other) for other in re.findall(r"(?m)^-r *(\S+)", text)[:20])
    text = "\n".join([text, *map(sources.text, included)])
    urls = re.findall(r"(?m)^(?:-i|--index-url)[ =]*(https?://\S+)", text)[:1]
    # Where CI fills in a password from a variable, the proxy has the operator's.
    return _flags("--default-index", (re.sub(r"//[^/]*\$[^/]*@", "//", url) for url in urls if url.rstrip("/") != PYPI))


def _tox(sources: Sources) -> dict[str, list[str]]:
    """The dependencies and extras that all of tox's test environments have."""
    settings = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes="#")
    settings.read_string(sources.text("tox.ini"), "tox.ini")

    def unconditional(key: str) -> list[str]:
        lines = settings.get("testenv", key, fallback="").replace("{toxinidir}", ".").splitlines()
        return [re.sub(r"^(-[rc]) +", r"\1", line) for line in lines if line and not re.search(r"[{}]|: ", line)]

    return {"deps": unconditional("deps"), "extras": re.findall(r"[\w.-]+", " ".join(unconditional("extras")))}


def _poetry(sources: Sources, manifest: Mapping[str, Any]) -> Recipe:
    project, settings = sources.project, manifest.get("tool", {}).get("poetry", {})
    pins, groups = poetry.locked(sources), poetry.groups(settings)
    optional = {name for name, group in settings.get("group", {}).items() if group.get("optional")}
    unwanted = optional.difference(_for_tests(groups, project)) | {"doc", "docs"}
    extras = settings.get("extras", {})
    wanted_optional = {name for extra in _for_tests(extras, project) for name in extras[extra]}
    needed = [
        requirement
        for name, dependencies in groups.items()
        if name not in unwanted
        for requirement in poetry.requirements(dependencies, wanted_optional, dict(pins))
    ]
    indexes = [source for source in settings.get("source", []) if "url" in source]
    steps: list[Step] = [
        ((*_INSTALL, "--no-deps", f"--index={index['url']}", *theirs),)
        for index in indexes
        if (theirs := [requirement for requirement, source in needed if source == index["name"]])
    ]
    words = [*(requirement for requirement, _ in needed), *_groups(project, manifest)]
    if "project" in manifest:
        words += ["-r", "pyproject.toml", *_flags("--extra", _extras(project, manifest))]
    if words:
        searched = [index["url"] for index in indexes if index.get("priority") != "explicit"]
        steps.append(((*_INSTALL, *_flags("--index", searched), *words),))
    if settings.get("package-mode", True):
        # Many applications leave this mode on with no package to install, and pass `--no-root`.
        steps.append(((*_INSTALL, "--no-deps", "-e", "."), ("true",)))
    return Recipe(tuple(steps), "".join(f"{pin}\n" for _, pin in pins))


def _pytest(sources: Sources, manifest: Mapping[str, Any]) -> Iterator[Step]:
    """CI often installs pytest and its plugins by name, so that no file lists them."""
    command = " ".join(sources.project.test or ["pytest"])
    if "pytest" in command:
        files = "\n".join(sources.text(name) for name in ("pytest.ini", "tox.ini", "setup.cfg"))
        sections = re.findall(r"^\[(?:tool:)?pytest\].*?(?=^\[|\Z)", files, re.MULTILINE | re.DOTALL)
        options = f"{command} {manifest.get('tool', {}).get('pytest', '')} {' '.join(sections)}"
        yield ((*_INSTALL, "pytest", *(name for sign, name in _PLUGINS.items() if re.search(sign, options))),)
