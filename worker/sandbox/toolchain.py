"""Finds the host folders that a test command needs, without running any of it."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from worker.contract.request import Request
from worker.sandbox.snapshot import Snapshot


def set_up_by_us(request: Request) -> bool:
    """If so, neither the environment nor the command, which the repository chose, may reveal more of the host."""
    search = map(Path, request.variables.get("PATH", "").split(os.pathsep))
    return any(entry.is_relative_to(shown) for entry in search for shown in request.visible)


def own_python() -> tuple[tuple[str, ...], set[Path]]:
    """A command that starts Sargam's interpreter with its standard library alone, and the paths which that needs."""
    program, prefix = Path(sys.executable).resolve(), Path(sys.base_prefix).resolve()
    needed = {program, Path(os.__file__).resolve().parent, *prefix.glob("lib*/libpython3*.so*")}
    return (str(program), "-I", "-S"), needed


def toolchain(programs: Iterable[str], request: Request, snapshot: Snapshot) -> set[Path]:
    """`PATH`, `PYTHONPATH`, the Python installations behind them, and what those have installed as editable."""
    folder, variables = snapshot.checkout / request.project.folder, request.variables
    if set_up_by_us(request):
        return set()

    toxed = [path.parent for path in snapshot.shared if path.parent.parent.name == ".tox"]

    def trusted(path: Path) -> bool:
        # A link or a `pyvenv.cfg` that a pull request committed must not choose what the host reveals.
        return not path.is_relative_to(snapshot.checkout) or any(map(path.is_relative_to, (*snapshot.shared, *toxed)))

    def entries(name: str) -> list[Path]:
        paths = [Path(os.path.abspath(folder / entry)) for entry in variables.get(name, "").split(os.pathsep) if entry]
        return list(filter(trusted, paths))

    found = {*entries("PATH"), *entries("PYTHONPATH"), *entries("LD_LIBRARY_PATH")}
    search_path = os.pathsep.join(map(str, entries("PATH")))
    # A script may call an environment's Python by its path, and that is a link to one elsewhere.
    environments = [path for path in (*snapshot.shared, *request.visible) if (path / "pyvenv.cfg").is_file()]
    for name in (
        *programs,
        "python",
        "python3",
        "pytest",
        *(str(each / "bin/python") for each in toxed + environments),
    ):
        executable = os.path.abspath(folder / name) if "/" in name else shutil.which(name, path=search_path)
        if executable and trusted(Path(executable)):
            found |= behind(Path(executable))
    if user_base := variables.get("PYTHONUSERBASE"):
        found |= {*Path(user_base).glob("lib/python3*"), *_editable(Path(user_base))}
    return {
        path
        for path in found | {path.resolve() for path in found}
        if path.parent != Path("/etc/alternatives")
        if path.exists() and not path.is_relative_to(snapshot.checkout) and not Path.home().is_relative_to(path)
    }


def behind(executable: Path) -> set[Path]:
    """The files and installations that a program needs in order to start."""
    return {path for step in _chain(executable) for path in (step, *_installation(step.parent))}


def _chain(executable: Path) -> Iterator[Path]:
    """The executable, each link that it passes through, and its interpreter if it is a script."""
    for _ in range(12):
        if not executable.is_file():
            return
        yield executable
        if executable.is_symlink():
            executable = Path(os.path.normpath(executable.parent / executable.readlink()))
            continue
        with executable.open("rb") as file:
            shebang = re.match(rb"#!\s*(/\S+)", file.readline(500))
        if not shebang:
            return
        executable = Path(os.fsdecode(shebang[1]))


def _installation(programs: Path) -> Iterator[Path]:
    prefix = programs.parent
    settings = prefix / "pyvenv.cfg"
    if settings.is_file() or programs.name == "shims" or any(prefix.glob("lib/python3*/os.py")):
        yield prefix
        yield from _editable(prefix)
    if settings.is_file() and (home := re.search(r"^home *= *(.+)", settings.read_text(), re.MULTILINE)):
        base = Path(home[1]).parent
        if any(base.glob("lib/python3*/os.py")):
            yield base


def _editable(prefix: Path) -> Iterator[Path]:
    """The importable parts of editable installs. The rest of such a checkout, its `.git` included, stays hidden."""
    for packages in prefix.glob("lib/python3*/site-packages"):
        for listing in packages.glob("*.pth"):
            for line in os.fsdecode(listing.read_bytes()).splitlines():
                if line.startswith("/") and Path(line).is_dir():
                    yield from _importable(Path(line))
        for finder in packages.glob("__editable__*_finder.py"):
            if mapping := re.search(r"^MAPPING\b.*", finder.read_text(), re.MULTILINE):
                for target in re.findall(r"'(/[^']+)'", mapping[0]):
                    yield from (Path(target), Path(f"{target}.py"))


def _importable(folder: Path) -> Iterator[Path]:
    if not (folder / ".git").exists():
        yield folder
        return
    yield from folder.glob("*.py")
    yield from (marker.parent for marker in folder.glob("*/__init__.py"))
