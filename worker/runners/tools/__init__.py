"""Chooses the runner that knows a test command."""

import json
import posixpath
import re
import shlex
from contextlib import suppress

from worker.contract.check import Command
from worker.runners.tools.cargo import Cargo
from worker.runners.tools.go import Go
from worker.runners.tools.jvm import Gradle, Maven
from worker.runners.tools.node import Jest, Mocha, NodeRunner, NodeTest, Vitest
from worker.runners.tools.runner import Runner
from worker.sandbox.snapshot import Snapshot

_BY_START: dict[str, type[Runner]] = {
    r"mvnw?\b": Maven,
    r"gradlew?\b": Gradle,
    r"go test\b": Go,
    r"cargo (\+\S+ )?test\b": Cargo,
}
_NODE: dict[str, type[NodeRunner]] = {
    r"node .*--test( |$)": NodeTest,
    r"(\S+ )*?\S*\bjest(\.js)?( |$)": Jest,
    r"(\S+ )*?\S*\bvitest( |$)": Vitest,
    r"(\S+ )*?\S*\bmocha( |$)": Mocha,
}


def runner_for(command: Command, snapshot: Snapshot, folder: str) -> Runner:
    for pattern, kind in _BY_START.items():
        if re.match(pattern, _shown(command)):
            return kind(command, snapshot, folder)
    script, alone = _script(command, snapshot, folder)
    for pattern, node_kind in _NODE.items():
        if command[0] != "sh" and re.match(pattern, _shown(script or command)):
            return node_kind(command, snapshot, folder, script if alone else ())
    return Runner(command, snapshot, folder)


def package_scripts(snapshot: Snapshot, folder: str) -> dict[str, str]:
    path = posixpath.normpath(f"{folder}/package.json")
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        if path in snapshot.files:
            return {name: str(text) for name, text in json.loads(snapshot.read(path))["scripts"].items()}
    return {}


def _shown(command: Command) -> str:
    return " ".join([posixpath.basename(command[0]), *command[1:]])


def _script(command: Command, snapshot: Snapshot, folder: str) -> tuple[Command, bool]:
    """The last command of the package script that this calls, and whether the script is nothing but that."""
    called = re.fullmatch(
        r"(?:npm|yarn|pnpm)(?: -\S+)*(?: run)? ([\w:-]+)(?: -s| --silent)?(?: -- .*)?", _shown(command)
    )
    scripts = package_scripts(snapshot, folder)
    if not called or not (text := scripts.get(called[1])):
        return (), False
    last = re.sub(r"^(\w+=\S* +)+", "", text.rpartition("&&")[2].strip())
    with suppress(ValueError):
        if not re.search(r"[|;&<>$]", last):
            extra = command[command.index("--") + 1 :] if "--" in command else ()
            return (*shlex.split(last), *extra), last == text and f"pre{called[1]}" not in scripts
    return (), False
