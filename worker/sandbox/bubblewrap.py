"""The bubblewrap command line: what a sandbox sees, who it runs as and what it may use."""

import os
import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from index.errors import SargamError
from worker.sandbox.process import Process

MEMORY_BYTES = 4 * 2**30
DISK_BYTES = 2**30
PROCESSES = 512
HOME = Path("/tmp/home")
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"

_SYSTEM = tuple(Path("/", name) for name in ("usr", "bin", "sbin", "lib", "lib32", "lib64", "nix/store"))
_SETTINGS = (
    "alternatives ld.so.cache localtime timezone mime.types os-release protocols services fonts ssl/certs "
    "ssl/openssl.cnf pki/tls/certs pki/ca-trust"
)


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    writable: bool = False


def bubblewrap(
    user: int, mounts: Iterable[Mount], scratch: dict[Path, int], covers: Collection[Mount] = ()
) -> list[str]:
    """The words to put before a command. `scratch` gives each empty writable folder its size in bytes.

    Each of the `covers` lies over its target, a real path of the host, wherever a mount shows that.
    """
    program = shutil.which("bwrap") or shutil.which("bwrap", path=SYSTEM_PATH)
    if not program:
        raise SargamError("tests run in a sandbox, and bubblewrap is missing; run `sudo apt-get install bubblewrap`")
    words = [program, "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    words += ["--die-with-parent", "--hostname", "localhost", "--setenv", "PATH", SYSTEM_PATH, "--cap-drop", "ALL"]
    words += ["--proc", "/proc", "--dev", "/dev", "--dir", "/etc"]
    for path in _SYSTEM:
        words += ["--symlink", str(path.readlink()), str(path)] if path.is_symlink() else _bind(Mount(path, path))
    for path in (Path("/etc", name) for name in _SETTINGS.split()):
        words += ["--dir", str(path.parent), *_bind(Mount(path, path))]
    words += _layers(mounts, {Path("/tmp"): DISK_BYTES, Path("/dev/shm"): DISK_BYTES // 4, **scratch}, covers)
    words += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"]
    if os.geteuid() == 0:
        # Root is exempt from the process limit and owns the system's files, so the command runs as someone else.
        words += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "setpriv", f"--reuid={user}", f"--regid={user}"]
        words += ["--clear-groups", "--inh-caps=-all", "--no-new-privs"]
    else:
        words += ["--unshare-user"]
    return [*words, "prlimit", f"--data={MEMORY_BYTES}", f"--nproc={PROCESSES}", f"--fsize={DISK_BYTES}", "--core=0"]


def _bind(mount: Mount) -> list[str]:
    return ["--bind" if mount.writable else "--ro-bind-try", str(mount.source), str(mount.target)]


def _layers(mounts: Iterable[Mount], scratch: dict[Path, int], covers: Collection[Mount]) -> list[str]:
    """Mounts from the shallowest down, leaving out what an earlier one already shows."""
    layers = {mount.target: mount for mount in mounts}
    shown = dict.fromkeys(_SYSTEM, True)
    words = []
    for target in sorted({*layers, *scratch}):
        inside_host_folder = next((shown[parent] for parent in (target, *target.parents) if parent in shown), False)
        mount = None if target in scratch else layers[target]
        as_on_host = mount == Mount(target, target)
        if as_on_host and inside_host_folder:
            continue
        if not inside_host_folder:
            # Left to itself, bubblewrap gives these parents modes that shut out an unprivileged user.
            for parent in reversed(target.parents[:-1]):
                writable = any(map(parent.is_relative_to, scratch))
                words += ["--perms", "0777" if writable else "0755", "--dir", str(parent)]
        words += _bind(mount) if mount else ["--perms", "1777", "--size", str(scratch[target]), "--tmpfs", str(target)]
        if mount and covers:
            real = mount.source.resolve()
            for cover in (cover for cover in covers if cover.target.is_relative_to(real) and cover.target.exists()):
                words += _bind(Mount(cover.source, target / cover.target.relative_to(real)))
        shown[target] = as_on_host
    return words


@cache
def check_bubblewrap() -> None:
    """Raises unless a sandbox really starts on this machine."""
    trial = Process([*bubblewrap(65534, (), {}), "true"])
    if trial.wait(20) != 0:
        trial.stop()
        raise SargamError(
            f"the sandbox does not start ({' '.join(trial.output.split())}); it needs bubblewrap 0.7 or newer and user "
            "namespaces (on Ubuntu 24.04: `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`)"
        )
