"""Chooses the test command, and explains one that could not run any test."""

import posixpath
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

from index.errors import SargamError
from index.languages import language_of
from worker.contract.check import Command
from worker.contract.results import COMMAND, Run
from worker.sandbox.sandbox import SERVICE_FAILED

_MANIFESTS: dict[str, tuple[Command, str]] = {
    "pom.xml": (("mvn", "test"), "java"),
    "build.gradle": (("gradle", "test"), "java"),
    "build.gradle.kts": (("gradle", "test"), "java"),
    "package.json": (("npm", "test"), "javascript typescript"),
    "go.mod": (("go", "test", "./..."), "go"),
    "Cargo.toml": (("cargo", "test"), "rust"),
}
_TOOLCHAINS = {"mvn": "Maven", "gradle": "Gradle", "java": "a JDK", "javac": "a JDK", "go": "Go", "cargo": "Rust"}
_TOOLCHAINS |= {"rustc": "Rust", "node": "Node.js", "npm": "Node.js", "npx": "Node.js", "tox": "tox", "make": "make"}
_NOT_FOUND = re.compile(r"\b([\w.-]+)\W?: (?:command )?(?:not found|No such file or directory)$", re.MULTILINE)
_NOT_DOWNLOADED = (
    (r"Cannot access \S+ .*in offline mode|No plugin found for prefix", "mvn test"),
    (r"No cached version .*offline mode|Downloading https://services\.gradle\.org", "gradle test"),
    (r"module lookup disabled by GOPROXY=off|toolchain not available", "go mod download"),
    (r"you're using offline mode|but --offline was specified", "cargo fetch"),
    (r"\b(jest|vitest|mocha|tsc|tsx|eslint): (command )?not found|ENOTCACHED", "npm install"),
    (r"install_deps> .*(?s:.*)(No matching distribution|Failed to fetch)", "tox"),
)


def own_command(checkout: Path, folder: str, files: Collection[str], variables: Mapping[str, str]) -> Command:
    """That of the language in which most of the folder's tests are written, going by the nearest manifest."""
    prefix = "" if folder == "." else f"{folder}/"
    own = [(path, language) for path in files if path.startswith(prefix) and (language := language_of(path))]
    tests = Counter(each.name for path, each in own if each.inline_tests or re.search("test|spec", path, re.I))
    options: list[tuple[float, Command]] = [(tests["python"], _own_python(checkout, folder, files, variables))]
    for name, (command, languages) in _MANIFESTS.items():
        weight = sum(tests[language] for language in languages.split())
        # Go and Cargo find their own way up from a package inside a project.
        starts = [Path(folder), *(Path(folder).parents if command[0] in ("go", "cargo") else ())]
        if any((start / name).as_posix() in files for start in starts):
            options.append(
                (weight + 0.5 * (not tests["python"]), _adapted(command, checkout, folder, files, variables))
            )
    if len(options) == 1 and not tests["python"]:
        below = sorted({posixpath.dirname(path) for path in files if posixpath.basename(path) in _MANIFESTS})
        if below := [other for other in below if other and other.startswith(prefix)]:
            raise SargamError(f"the projects here lie in subfolders; name one, as in `sargam fix {below[0]}`")
        if tests["javascript"]:
            return ("node", "--test")
    return max(options, key=lambda option: option[0])[1]


def _adapted(
    command: Command, checkout: Path, folder: str, files: Collection[str], variables: Mapping[str, str]
) -> Command:
    """Uses the project's wrapper where the tool itself is not installed, and Node's runner where there is no script."""
    wrapper = f"{command[0]}w"
    if posixpath.normpath(f"{folder}/{wrapper}") in files:
        installed = command[0] == "mvn" and shutil.which("mvn", path=variables.get("PATH"))
        return command if installed else (f"./{wrapper}", *command[1:])
    if command[0] == "npm":
        manifest = (checkout / folder / "package.json").read_bytes()
        if not re.search(rb'"test"\s*:\s*"(?!echo \\"Error)', manifest):
            named = [name for name in ("vitest", "jest", "mocha") if f'"{name}"'.encode() in manifest]
            return ("npx", named[0]) if named else ("node", "--test")
    return command


def _own_python(checkout: Path, folder: str, files: Collection[str], variables: Mapping[str, str]) -> Command:
    """Pytest, unless the project is Django's and does not set pytest up."""
    command = own_pytest([checkout / folder, checkout], variables)
    here = {posixpath.basename(path): path for path in files if (posixpath.dirname(path) or ".") == folder}
    settings = (here[name] for name in ("pyproject.toml", "setup.cfg", "tox.ini") if name in here)
    if "manage.py" not in here or {"pytest.ini", "conftest.py"} & here.keys():
        return command
    if any(b"pytest" in (checkout / path).read_bytes() for path in settings):
        return command
    return (command[0] if command[1:] else "python3", "manage.py", "test")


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


def lacks_pytest(run: Run, command: Command) -> bool:
    missing = re.search(r"No module named '?pytest", run.output) or (run.status == 127 and command[0] == "pytest")
    return COMMAND in run.results and bool(missing)


def check_tests_ran(run: Run, command: Command) -> None:
    shown = shlex.join(command)
    said = [line.strip() for line in run.output.splitlines() if line.strip()]
    complaint = next((line for line in reversed(said) if "error" in line.lower()), said[-1] if said else "no output")
    missing = [name for name in _NOT_FOUND.findall(run.output) if name in _TOOLCHAINS]
    remedies = [remedy for pattern, remedy in _NOT_DOWNLOADED if run.status and re.search(pattern, run.output)]
    if COMMAND not in run.results:
        if not run.results and run.complete:
            raise SargamError(f"`{shown}` found no tests; run Sargam where they are, or give their command after `--`")
        if not run.results and run.status is not None:
            raise SargamError(f"`{shown}` ran no test ({complaint}); correct the test command")
    elif lacks_pytest(run, command):
        raise SargamError(f"`{shown}` has no pytest; activate the project's environment or run `pip install pytest`")
    elif missing and run.status:
        raise SargamError(
            f"`{shown}` cannot be run without `{missing[0]}`; install {_TOOLCHAINS[missing[0]]}, or put it on PATH"
        )
    elif remedies:
        raise SargamError(f"`{shown}` lacks dependencies, and has no network here; run `{remedies[0]}` once yourself")
    elif run.status in (126, 127):
        raise SargamError(f"the test command `{shown}` cannot be run ({complaint}); correct it or put it on PATH")
    elif run.status == SERVICE_FAILED:
        raise SargamError(f"a service did not start ({complaint}); correct the `services` setting")
    elif run.output.startswith(("bwrap:", "cp:", "setpriv:", "prlimit:")):
        raise SargamError(f"the sandbox did not start ({said[0]}); run `sargam doctor`")
    elif run.status == 4 and "pytest" in shown:
        raise SargamError(f"pytest refused its arguments or settings ({complaint}); correct them")
