"""Starts commands, each on a fresh copy of one snapshot."""

import os
import re
import secrets
import shlex
import tempfile
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

from worker.contract.check import Command
from worker.contract.patch import Executable, Files
from worker.contract.request import Cancelled, Request
from worker.sandbox.bubblewrap import DISK_BYTES, HOME, SYSTEM_PATH, Mount, bubblewrap, check_bubblewrap
from worker.sandbox.caches import Caches, find_caches
from worker.sandbox.folders import scratch_folder
from worker.sandbox.memory import watch_memory
from worker.sandbox.ports import open_ports
from worker.sandbox.process import Process
from worker.sandbox.repository import write_repository
from worker.sandbox.snapshot import Snapshot, take_snapshot
from worker.sandbox.toolchain import own_python, set_up_by_us, toolchain
from worker.sandbox.withholding import KEYS, Finder, coarsened

SERVICE_FAILED = 125
"""The exit status when one of the project's services does not start."""

_INSIDE = Path("/sargam")


class Sandbox:
    def __init__(self, snapshot: Snapshot, scratch: Path, request: Request, base: str = "HEAD") -> None:
        self.snapshot, self.project = snapshot, request.project
        self.user = os.geteuid() or 2**20 + secrets.randbelow(2**20)
        """Who commands run as. Root gets an unused id, so that no two repairs share a process limit."""
        self._scratch, self._base = scratch, base
        self.tests_need_git = False
        self.request = request
        self._processes: list[Process] = []
        self._lock = threading.Lock()
        self._closed = threading.Event()
        if request.sandboxed and self.user != os.geteuid() and not _mapped(self.user):
            self.user = 65534
        self.sandboxed = request.sandboxed
        words = [*request.project.test, *(word for check in request.checks for word in check.command)]
        self._tox = any(re.search(r"(^|[/ ])tox( |$)", word) for word in words)
        # Tox insists on owning its folders, which it would not if they held mount points.
        toxed = [path for path in snapshot.shared if path.parent.parent.name == ".tox"]
        self._linked = [Mount(path, _INSIDE / f"tox/{number}/lib") for number, path in enumerate(toxed)]
        """Shared folders that the copy reaches through a link."""
        if not request.sandboxed:
            self._linked = [
                Mount(path, path) for path in snapshot.shared if path.name == "node_modules" or path in toxed
            ]
        self._secrets, self._searched = set(snapshot.covered), set[Path]()
        self._empty_folder, self._empty_file = self.folder(), publish(self.folder(), "empty", b"")
        self.ports = request.ports if request.sandboxed else ()
        self.port_folder = self.folder()
        if self.ports:
            publish(self.port_folder, "relay.py", Path(__file__).with_name("relay.py").read_bytes())
        if request.sandboxed:
            threading.Thread(target=watch_memory, args=(self._running, self._closed), daemon=True).start()

    def caches(self, command: Command) -> Caches:
        """What a command needs in order to build the checkout's code in languages other than Python."""
        request = self.request
        if not request.sandboxed:
            return Caches()
        return find_caches(self.snapshot, request.variables, shlex.join(command), not set_up_by_us(request))

    @cached_property
    def repository(self) -> Path:
        """The folder from which a sandbox makes its git repository."""
        folder = self.folder()
        write_repository(self.snapshot, self._base, self.request.base, folder)
        return folder

    def folder(self) -> Path:
        """A new host folder for files to hand to a command, which sees it read-only at `inside(folder)`."""
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        folder.chmod(0o755)
        return folder

    def inside(self, folder: Path) -> Path:
        return _INSIDE / folder.name if self.request.sandboxed else folder

    def root(self, folder: Path) -> Path:
        """Where the command started with this folder finds its copy of the checkout."""
        return self.snapshot.checkout if self.request.sandboxed else folder / "checkout"

    def home(self, folder: Path) -> Path:
        return HOME if self.request.sandboxed else folder / "home"

    def start(
        self,
        command: Command,
        *,
        folder: Path | None = None,
        files: Files | None = None,
        variables: Mapping[str, str] | None = None,
        python_path: Sequence[Path] = (),
        mounts: Sequence[Mount] = (),
        services: bool = True,
        programs: Collection[str] = (),
        git: bool = False,
        hidden: Collection[Path] = (),
    ) -> Process:
        """Runs the command in the project's folder, with `files` laid over the snapshot.

        `programs` are what the command will start in turn, and `hidden` are shared folders to leave out.
        """
        with self._lock:
            if self._closed.is_set():
                raise Cancelled
            folder = folder or self.folder()
            request, snapshot = self.request, self.snapshot
            laying = self._overlay(folder, files or {})
            repository = [self.repository] if git or self.tests_need_git else []
            laying += (shlex.join(["/bin/sh", f"{self.inside(path)}/commit"]) + " || true" for path in repository)
            environment = self._environment(folder, variables or {}, python_path)
            publish(folder, "start", os.fsencode(self._script(command, folder, environment, laying, services)))
            words = ["/bin/sh", str(self.inside(folder) / "start")]
            if request.sandboxed:
                tools = toolchain(programs or command[:1], request, snapshot)
                shown = {*tools, *request.visible}
                shown |= set(snapshot.shared).difference(hidden, (mount.source for mount in self._linked)) | (
                    own_python()[1] if programs or self.ports else set()
                )
                mounts = [
                    *(Mount(path, path) for path in shown),
                    *(Mount(path, self.inside(path)) for path in (snapshot.tree, folder, *repository)),
                    *([Mount(self.port_folder, self.inside(self.port_folder))] if self.ports else []),
                    *self._linked,
                    *self._accounts(folder),
                    *mounts,
                ]
                scratch = {snapshot.checkout: snapshot.size + DISK_BYTES}
                words = [*bubblewrap(self.user, mounts, scratch, self._covers(tools)), *words]
            self._processes = [process for process in self._processes if process.wait(0) is None]
            self._processes.append(Process(words))
            return self._processes[-1]

    def close(self) -> None:
        with self._lock:
            self._closed.set()
        for process in self._processes:
            process.stop()

    def _covers(self, tools: set[Path]) -> list[Mount]:
        """An empty file or folder for each secret that lies in a folder which is shown and not copied."""
        finder = Finder(self.snapshot.checkout)
        for folder in {path.resolve() for path in tools} - self._searched:
            found = coarsened(finder.inside(folder, KEYS), folder)
            self._secrets.update(path for path in found if not path.is_symlink())
            self._searched.add(folder)
        outermost = sorted(path for path in self._secrets if self._secrets.isdisjoint(path.parents))
        return [Mount(self._empty_folder if os.path.isdir(path) else self._empty_file, path) for path in outermost]

    def _running(self) -> list[int]:
        return [process.pid for process in self._processes if process.wait(0) is None]

    def _environment(self, folder: Path, variables: Mapping[str, str], python_path: Sequence[Path]) -> dict[str, str]:
        request, root = self.request, self.root(folder)
        defaults = {"PATH": SYSTEM_PATH, "LANG": "C.UTF-8", "HOME": str(self.home(folder)), "USER": "sargam"}
        environment = {**defaults, **request.variables, **request.project.variables, **variables}
        environment["SARGAM_CHECKOUT"] = str(root)
        if self._tox:
            # Tox would keep our variables from the tests, and would test an installed copy of the code.
            passed = "PYTHONPATH,PYTEST_PLUGINS,SARGAM_*"
            environment["TOX_OVERRIDE"] = f"testenv.pass_env+={passed};tool.tox.env_run_base.pass_env+={passed}"
            environment["TOX_SKIP_PKG_INSTALL"] = "1"
            python_path = [*python_path, root / request.project.folder / "src", root / request.project.folder]
        entries = [entry for entry in environment.get("PYTHONPATH", "").split(os.pathsep) if entry]
        if not request.sandboxed:
            # Without a mount namespace the copy lies elsewhere, and has to come before an editable install.
            entries = [entry.replace(str(self.snapshot.checkout), str(root)) for entry in entries]
            entries += [str(root / request.project.folder / "src"), str(root / request.project.folder)]
        if entries or python_path:
            environment["PYTHONPATH"] = os.pathsep.join([*entries, *map(str, python_path)])
        return environment

    def _overlay(self, folder: Path, files: Files) -> list[str]:
        """The shell commands that lay these files over the copy in which they run."""
        steps = []
        for path in (path for path, content in files.items() if content is None):
            # An empty folder would still be a package to Python.
            name = shlex.quote(f"./{path}")
            steps += [f"rm -f {name}", f'rmdir -p "$(dirname {name})" 2>/dev/null || true']
        written = [publish(folder, f"files/{path}", content) for path, content in files.items() if content is not None]
        steps += [shlex.join(["cp", "-RP", f"{self.inside(folder)}/files/.", "."])] * bool(written)
        programs = [f"./{path}" for path, content in files.items() if isinstance(content, Executable)]
        return steps + [shlex.join(["chmod", "+x", *programs])] * bool(programs)

    def _script(
        self, command: Command, folder: Path, environment: Mapping[str, str], laying: list[str], services: bool
    ) -> str:
        """The variables are set here and not on bubblewrap, which would obey `LD_PRELOAD` while still privileged."""
        project, root = self.request.project, self.root(folder)
        ports = self.inside(self.port_folder)
        relay = [*own_python()[0], str(ports / "relay.py"), str(ports), *map(str, set(self.ports))]
        packages = [(mount.target, root / mount.source.relative_to(self.snapshot.checkout)) for mount in self._linked]
        steps = [
            "set -e",
            # Should memory run out all the same, the kernel kills the tests first.
            "echo 1000 2>/dev/null >/proc/self/oom_score_adj || true",
            shlex.join(["mkdir", "-p", str(root), environment["HOME"]]),
            shlex.join(["cp", "-RP", f"{self.inside(self.snapshot.tree)}/.", str(root)]),
            shlex.join(["cd", str(root)]),
            *laying,
            *(shlex.join(["ln", "-s", str(path), str(link)]) for path, link in packages),
            shlex.join(["cd", str(root / project.folder)]),
            *([f"{shlex.join(relay)} >/dev/null"] if self.ports else []),
            *(shlex.join(["export", f"{name}={value}"]) for name, value in environment.items()),
            *(f"{shlex.join(service)} || exit {SERVICE_FAILED}" for service in project.services if services),
            shlex.join(["exec", *command]),
        ]
        return "\n".join(steps) + "\n"

    def _accounts(self, folder: Path) -> list[Mount]:
        group = os.getegid() if self.user == os.geteuid() else self.user
        contents = {
            "passwd": f"root:x:0:0::/root:/bin/sh\nsargam:x:{self.user}:{group}::/tmp/home:/bin/sh\n",
            "group": f"root:x:0:\nsargam:x:{group}:\n",
            "hosts": "127.0.0.1 localhost\n::1 localhost\n",
            # The copy's folder belongs to root, which git would otherwise distrust.
            "gitconfig": "[safe]\ndirectory = *\n",
            "sargam-checkout": str(self.snapshot.checkout),
        }
        return [Mount(publish(folder, name, os.fsencode(text)), Path("/etc", name)) for name, text in contents.items()]


def _mapped(user: int) -> bool:
    """A container's user namespace may hold only the first 65,536 ids."""
    ranges = (line.split() for line in Path("/proc/self/uid_map").read_text().splitlines())
    return any(int(first) <= user < int(first) + int(count) for first, _, count in ranges)


def publish(folder: Path, name: str, content: bytes) -> Path:
    """Writes a file that the sandbox's user can read, whatever the umask."""
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o644)
    for parent in Path(name).parents:
        (folder / parent).chmod(0o755)
    return path


@contextmanager
def open_sandbox(checkout: Path, request: Request, base: str = "HEAD") -> Iterator[Sandbox]:
    """Takes the snapshot. On leaving, no process and no scratch folder remains."""
    if request.sandboxed:
        check_bubblewrap()
    with scratch_folder() as scratch:
        sandbox = Sandbox(take_snapshot(checkout.resolve(), scratch / "tree"), scratch, request, base)
        with closing(sandbox), open_ports(sandbox.port_folder, sandbox.ports):
            yield sandbox
