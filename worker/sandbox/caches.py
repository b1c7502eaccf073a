"""The toolchains and dependency caches of languages other than Python, and where a sandbox finds them.

None is ever writable. One that its tool must write to is a *seed*: the sandbox makes a copy of its own, in which
large files are links to the original.
"""

import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from worker.sandbox.bubblewrap import HOME, Mount
from worker.sandbox.snapshot import Snapshot

_CREDENTIALS = re.compile(rb"token|password|passphrase|secret|credential|authorization|://[^/\s]*@", re.IGNORECASE)
_INSTALLATIONS = ("release", "boot", "lib/gradle-*", "pkg/tool", "lib/rustlib", "include/node", "conda-meta")


@dataclass
class Caches:
    mounts: list[Mount] = field(default_factory=list)
    seeds: list[Mount] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Host:
    variables: Mapping[str, str]
    command: str

    def folder(self, variable: str, default: str | Path) -> Path:
        return Path(self.variables.get(variable) or Path.home() / default)


def find_caches(snapshot: Snapshot, variables: Mapping[str, str], command: str, own: bool) -> Caches:
    """For each language that the checkout holds. The user's `own` folders are shown only to the user's commands."""
    suffixes = {path.rpartition(".")[2] for path in snapshot.files}
    caches, host = Caches(), _Host(variables, command)
    if "java" in suffixes:
        system = [*Path("/etc").glob("java*"), *_harmless(Path("/etc/maven").rglob("*")), Path("/etc/groovy")]
        caches.mounts += (Mount(path, path) for path in system)
    for used, programs, add in _TOOLS if own else ():
        if suffixes.intersection(used.split()):
            for program in programs.split():
                caches.mounts += (Mount(path, path) for path in _installation(program, variables, snapshot))
            add(caches, host)
    caches.mounts = [mount for mount in caches.mounts if _showable(mount.source, snapshot)]
    caches.seeds = [seed for seed in caches.seeds if _showable(seed.source, snapshot)]
    return caches


def _showable(path: Path, snapshot: Snapshot) -> bool:
    private = Path.home().is_relative_to(path) or path.is_relative_to(snapshot.checkout)
    return path.is_absolute() and path.exists() and not private


def _harmless(files: Iterator[Path]) -> list[Path]:
    return [path for path in files if path.is_file() and not _CREDENTIALS.search(path.read_bytes())]


def _installation(program: str, variables: Mapping[str, str], snapshot: Snapshot) -> Iterator[Path]:
    found = shutil.which(program, path=variables.get("PATH", ""))
    if not found or not _showable(Path(found), snapshot):
        return
    real = Path(found).resolve()
    yield real
    yield from (parent for parent in real.parents if parent.name == "node_modules")
    prefix = real.parent.parent
    if prefix.name != ".local" and any(any(prefix.glob(sign)) for sign in _INSTALLATIONS):
        yield prefix


def _java(caches: Caches, host: _Host) -> None:
    maven, gradle = Path.home() / ".m2", host.folder("GRADLE_USER_HOME", ".gradle")
    named = [host.variables.get("JAVA_HOME", ""), *host.variables.get("CLASSPATH", "").replace("*", "").split(":")]
    named += re.findall(r"-Dmaven\.repo\.local=([^\s']+)", f"{host.command} {host.variables.get('MAVEN_OPTS', '')}")
    caches.mounts += (Mount(Path(path), Path(path)) for path in named if path)
    for path in (maven / "repository", maven / "wrapper", *_harmless(maven.glob("*.xml"))):
        caches.mounts.append(Mount(path, HOME / ".m2" / path.name))
    caches.mounts.append(Mount(gradle / "caches/modules-2", HOME / "gradle-cache/modules-2"))
    caches.seeds.append(Mount(gradle / "wrapper", HOME / ".gradle/wrapper"))
    caches.variables["GRADLE_USER_HOME"] = str(HOME / ".gradle")
    if (gradle / "caches/modules-2").is_dir():
        caches.variables["GRADLE_RO_DEP_CACHE"] = str(HOME / "gradle-cache")


def _node(caches: Caches, host: _Host) -> None:
    caches.mounts += (Mount(Path(path), Path(path)) for path in host.variables.get("NODE_PATH", "").split(":") if path)


def _go(caches: Caches, host: _Host) -> None:
    modules = host.folder("GOMODCACHE", Path(str(host.folder("GOPATH", "go")).partition(":")[0], "pkg/mod"))
    caches.mounts += (Mount(path, path) for path in (modules, Path(host.variables.get("GOROOT", ""))))
    caches.seeds.append(Mount(host.folder("GOCACHE", ".cache/go-build"), HOME / ".cache/go-build"))
    caches.variables |= {"GOCACHE": str(HOME / ".cache/go-build"), "GOPATH": str(HOME / "go")}
    caches.variables["GOMODCACHE"] = str(modules if modules.is_dir() else HOME / "go/pkg/mod")


def _rust(caches: Caches, host: _Host) -> None:
    cargo, rustup = host.folder("CARGO_HOME", ".cargo"), host.folder("RUSTUP_HOME", ".rustup")
    shown = (rustup, cargo / "registry", cargo / "git/checkouts", cargo / "git/db", *_harmless(cargo.glob("config*")))
    caches.mounts += (Mount(path, path) for path in shown)
    caches.variables |= {"CARGO_HOME": str(cargo if cargo.is_dir() else HOME / ".cargo"), "RUSTUP_HOME": str(rustup)}


_TOOLS: tuple[tuple[str, str, Callable[[Caches, _Host], None]], ...] = (
    ("java", "java mvn gradle", _java),
    ("js mjs cjs jsx ts mts cts tsx", "node npm yarn pnpm prettier eslint biome tsc", _node),
    ("go", "go", _go),
    ("rs", "cargo", _rust),
)
