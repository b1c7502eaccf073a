"""Makes a virtual environment, follows the recipe, and frees the result from this copy of the checkout."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

HERE = Path(__file__).parent
JOB = json.loads((HERE / "job.json").read_text())
FILES, ROOT = Path(JOB["files"]), Path(JOB["root"])

_BY_PRODUCTS = re.compile(r"__pycache__|\.git|\.venv|build|dist|target|uv\.lock|.*\.egg-info")
_POETRY = '#!/bin/sh\nif [ "$1" = run ]; then shift; exec "$@"; fi\nexec uv tool run poetry "$@"\n'


def open_bridge() -> None:
    """Installers know proxies only by port, so a port here leads to the host's socket."""
    listener = socket.create_server(("127.0.0.1", 0))
    address = f"/proc/self/fd/{os.open(HERE, os.O_RDONLY)}/socket"

    def pump(source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            while chunk := source.recv(2**18):
                target.sendall(chunk)
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    def serve() -> None:
        while True:
            client, host = listener.accept()[0], socket.socket(socket.AF_UNIX)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            host.connect(address)
            for ends in ((client, host), (host, client)):
                threading.Thread(target=pump, args=ends, daemon=True).start()

    threading.Thread(target=serve, daemon=True).start()
    for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
        os.environ[name] = f"http://127.0.0.1:{listener.getsockname()[1]}"


def run(*alternatives: list[str]) -> None:
    for command in alternatives:
        shown = command[2] if command[:2] == ["sh", "-ec"] else shlex.join(command)
        print(f"$ {shown}", flush=True)
        # The shell reports a missing program as CI's would.
        status = subprocess.call(["/bin/sh", "-c", 'exec "$@"', "sh", *command])
        if not status:
            return
    sys.exit(f"\n`{' '.join(shown.split())}` ended with status {status}")


def add_tools() -> None:
    (FILES / "tools").mkdir()
    (FILES / "tools/uv").symlink_to(JOB["uv"])
    (FILES / "tools/poetry").write_text(_POETRY)
    (FILES / "tools/poetry").chmod(0o755)


def add_history() -> None:
    """Many builds ask git for their version."""
    settings = "[user]\nname = Sargam\nemail = sargam@localhost\n[safe]\ndirectory = *\n[gc]\nauto = 0\n"
    (Path.home() / ".gitconfig").write_text(settings)
    for words in (["init"], ["add", "--all", "--force"], ["commit", "-m", "Set up"], ["tag", JOB["tag"]]):
        with suppress(FileNotFoundError):
            subprocess.run(["git", *words], cwd=ROOT, capture_output=True)


def make_editable(packages: Path, original: set[Path]) -> None:
    """A copy of the project's code in the environment would hide every change to it."""
    for record in list(packages.glob("*.dist-info/direct_url.json")):
        origin = json.loads(record.read_text())
        source = Path(unquote(urlsplit(origin["url"]).path))
        if ROOT in (source, *source.parents) and not origin.get("dir_info", {}).get("editable"):
            if source.is_dir():
                run(["uv", "pip", "install", "--no-deps", "--reinstall", "-e", str(source)])
            elif source not in original:
                run(["uv", "pip", "install", "--no-deps", "--reinstall", "-e", "."])


def keep_built(original: set[Path]) -> list[str]:
    names = []
    for path in sorted(set(ROOT.rglob("*")) - original):
        hides_source = path.suffix == ".so" and path.with_name(path.name.split(".")[0] + ".py") in original
        if path.parent in original and not hides_source and not _BY_PRODUCTS.fullmatch(path.name):
            names.append(str(path.relative_to(ROOT)))
            (FILES / "built" / names[-1]).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(str(path), FILES / "built" / names[-1])
    return names


def relocate(packages: Path, built: list[str]) -> None:
    """Editable installs name this copy in path files and in import hooks. Each job's copy lies somewhere else."""
    root = re.escape(str(ROOT))
    for path in [*packages.glob("*.pth"), *packages.glob("*editable*.py")]:
        text = path.read_text("utf-8")
        moved = re.sub(rf"(?m)^{root}/?(.*)", lambda found: hook(f"add({found[1]!a})"), text)
        moved = re.sub(rf"""(["']){root}""", r'__import__("sargam_checkout").ROOT + \1', moved)
        # The file may be a hard link into the installer's cache.
        path.unlink()
        path.write_text(moved, "utf-8")
    shutil.copy(HERE / "sargam_checkout.py", packages)
    # These serve a project that is no package, and packages that a later commit adds to one.
    folders = [Path.cwd()] if Path("src/__init__.py").exists() else [Path.cwd() / "src", Path.cwd()]
    calls = [f"link({str(FILES / 'built')!a}, {built!a})", *(f"add({str(f.relative_to(ROOT))!a})" for f in folders)]
    (packages / "zz_sargam_checkout.pth").write_text("".join(f"{hook(call)}\n" for call in calls))


def hook(call: str) -> str:
    return f"import sargam_checkout; sargam_checkout.{call}"


def main() -> None:
    os.umask(0o022)
    work, venv = FILES / "work", FILES / "venv"
    work.mkdir()
    os.environ.update(TMPDIR=str(work), XDG_CACHE_HOME=str(work))
    original = {ROOT, *ROOT.rglob("*")}
    open_bridge()
    add_tools()
    add_history()
    run(["uv", "venv", "--quiet", "--no-project", "--no-config", "--python", sys.executable, str(venv)])
    for step in JOB["steps"]:
        run(*step)
    if JOB["hooks"]:
        run(["python", "-I", str(HERE / "install_hooks.py"), str(ROOT / JOB["hooks"]), str(FILES / "hooks")])
    packages = next(venv.glob("lib/python3*/site-packages"))
    make_editable(packages, original)
    relocate(packages, keep_built(original))
    # Tests see the environment read-only, and would otherwise compile what they import on every run.
    subprocess.run([sys.executable, "-m", "compileall", "-qq", "-j4", "-x", "/tests/|/pip/", str(packages)])
    subprocess.run(["rm", "-rf", str(work)])
    # The next job runs as another user.
    subprocess.run(["chmod", "-R", "u+rwX,a+rX,a-s", str(FILES)], check=True)


if __name__ == "__main__":
    main()
