"""One sandbox that stays up and runs one command after another. What it reports is untrusted."""

import json
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from index.languages import LANGUAGES
from worker.contract.check import Command
from worker.contract.patch import Executable, Files
from worker.runners.wire import Listener, Wire
from worker.sandbox.bubblewrap import Mount
from worker.sandbox.sandbox import Sandbox, publish
from worker.sandbox.toolchain import own_python

_HERE = Path(__file__).parent
_START = "import sys; sys.path.insert(0, sys.argv[1]); from worker.runners.inside.agent import main; main(sys.argv[2])"
_BUILD_FOLDERS = ("target", "build", "dist", "out", ".gradle")
_LARGEST_COPIED = 64 * 1024
_GRACE_SECONDS = 3.0


@dataclass(frozen=True)
class Completed:
    status: int | None = None
    """None if the command was stopped."""
    output: str = ""
    stuck: float | None = None
    """If it was stopped for making no progress: for how long it had made none."""
    pause: float = 0.0
    """If it ended by itself: the longest time for which it printed nothing."""
    seconds: float = 0.0
    reports: Mapping[str, bytes | None] = field(default_factory=dict)
    """The files of results that it wrote, with None for one that is too large."""
    changes: Mapping[str, bytes | None] = field(default_factory=dict)
    """For a checker: the files that it wrote, with None for one that it removed."""
    root: str = ""
    """Where it saw the checkout."""


_OUTCOME = TypeAdapter(Completed)


def _sent(content: bytes | None) -> tuple[str, bool] | None:
    return None if content is None else (content.decode("latin-1"), isinstance(content, Executable))


class Shell:
    def __init__(
        self,
        sandbox: Sandbox,
        command: Command,
        check: Callable[[], None],
        programs: Collection[str] = (),
        services: bool = True,
        shown: Sequence[Mount] = (),
    ) -> None:
        """With `programs`, it is for checkers that start those: each finds its files committed to a repository."""
        self._programs, self._services, self._shown = programs, services, shown
        self._sandbox, self._command, self._check = sandbox, command, check
        self._wire: Wire | None = None
        self._close: list[Callable[[], None]] = []
        self._folder = sandbox.folder()

    @property
    def up(self) -> bool:
        return self._wire is not None and not self._wire.broken

    @property
    def root(self) -> Path:
        """The checkout, as commands see it."""
        return self._sandbox.root(self._folder)

    @property
    def programs(self) -> Path:
        """Where commands find the files of `inside`."""
        return self._sandbox.inside(self._folder) / "worker/runners/inside"

    @property
    def scratch(self) -> Path:
        return self._sandbox.home(self._folder) / ".sargam"

    @property
    def results(self) -> Path:
        """A file that comes back among the reports."""
        return self._sandbox.home(self._folder) / "sargam-results"

    def run(
        self,
        command: Sequence[str],
        seconds: float,
        *,
        files: Files | None = None,
        variables: Mapping[str, str] | None = None,
        folder: str = ".",
        silence: float | None = None,
        processor: float | None = None,
        reports: bool = False,
        question: str = "",
    ) -> Completed:
        """With `files`, the tree is first put back as it was, and these are laid over it.

        With a `question`, the command is a server that is started only once, and its output is the line in answer.
        """
        began = time.monotonic()
        if not self.up and (failed := self._start(began + max(seconds, _GRACE_SECONDS))):
            return failed
        assert self._wire
        contents = None if files is None else {path: _sent(content) for path, content in files.items()}
        job = {"command": command, "variables": variables or {}, "folder": folder, "question": question}
        limits = {"seconds": seconds, "silence": silence or seconds + 1, "processor": processor}
        commit = str(self._sandbox.inside(self._sandbox.repository) / "commit") if self._programs else ""
        self._wire.send({**job, **limits, "files": contents, "reports": reports, "commit": commit})
        outcome = Completed()
        written: dict[str, dict[str, bytes | None]] = {"report": {}, "change": {}}
        for event in self._wire.events(time.monotonic() + seconds + _GRACE_SECONDS, self._check, "end"):
            if (kind := str(event.get("event"))) in written:
                text = event.get("text")
                content = text.encode("latin-1", "replace") if isinstance(text, str) else None
                written[kind][str(event.get("path"))] = content
                continue
            try:
                outcome = _OUTCOME.validate_python(event)
            except ValidationError:
                outcome = Completed(1)
        outcome = replace(outcome, reports=written["report"], changes=written["change"])
        return replace(outcome, seconds=time.monotonic() - began, root=str(self.root))

    def close(self) -> None:
        while self._close:
            self._close.pop()()
        self._wire = None

    def _start(self, deadline: float) -> Completed | None:
        """What the sandbox did instead, if it does not come up."""
        self.close()
        sandbox, folder, snapshot = self._sandbox, self._folder, self._sandbox.snapshot
        for path in (*_HERE.glob("inside/*.*"), _HERE / "probe/channel.py"):
            publish(folder, f"worker/runners/{path.relative_to(_HERE)}", path.read_bytes())
        for name in ("sitecustomize.py", "sargam_notice.py"):
            publish(folder, f"python/{name}", (_HERE / "inside" / name).read_bytes())
        (folder / "socket").unlink(missing_ok=True)
        listener, inside, caches = Listener(folder), sandbox.inside(folder), sandbox.caches(self._command)
        built = [path for path in snapshot.shared if path.name in _BUILD_FOLDERS]
        seeds = [(seed.source, seed.target, 0) for seed in caches.seeds]
        seeds += [(path, self.root / path.relative_to(snapshot.checkout), _LARGEST_COPIED) for path in built]
        seeds = seeds if sandbox.sandboxed else []
        mounts = [Mount(source, Path(f"/sargam/seeds/{number}")) for number, (source, _, _) in enumerate(seeds)]
        # Vite writes into `node_modules`, so there each package is mounted by itself.
        split = [path for path in snapshot.shared if path.name == "node_modules" and (path / "vite").exists()]
        parts = [part for path in split for part in path.iterdir() if not part.name.startswith((".vite", ".cache"))]
        settings = {
            "links": [(part.readlink(), part) for part in parts if part.is_symlink() and sandbox.sandboxed],
            "folder": inside,
            "root": self.root,
            "original": sandbox.inside(snapshot.tree),
            "results": self.results,
            "scratch": self.scratch,
            "suffixes": [suffix for language in LANGUAGES for suffix in language.suffixes],
            "seeds": [(mount.target, *seed[1:]) for mount, seed in zip(mounts, seeds, strict=True)],
            # A service may keep its files in the tree.
            "tidy": not (sandbox.project.services and self._services),
        }
        process = sandbox.start(
            (*own_python()[0], "-c", _START, str(inside), json.dumps(settings, default=str)),
            folder=folder,
            variables=caches.variables,
            python_path=[inside / "python"],
            mounts=[
                *caches.mounts,
                *self._shown,
                *mounts,
                *(Mount(part, part) for part in parts if not part.is_symlink()),
            ],
            services=self._services,
            programs=self._programs or self._command[:1],
            git=bool(self._programs),
            hidden=built + split,
        )
        self._close = [listener.close, process.stop]
        self._wire = listener.accept(process, deadline, self._check)
        if not self._wire:
            return Completed(process.wait(0), process.output)
        self._close.append(self._wire.close)
        return None
