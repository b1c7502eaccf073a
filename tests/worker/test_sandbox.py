import errno
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from index.errors import SargamError
from tests.repositories import commit, write
from worker.contract.request import Request
from worker.sandbox.bubblewrap import MEMORY_BYTES, PROCESSES
from worker.sandbox.sandbox import open_sandbox


@pytest.fixture
def checkout(tmp_path):
    commit(tmp_path / "checkout", {"kept.txt": "kept", ".gitignore": ".env\n_version.py\n"})
    return tmp_path / "checkout"


def run(checkout, *command, **fields):
    with open_sandbox(checkout, Request(**fields)) as sandbox:
        process = sandbox.start(command)
        return process.wait(60), process.output


def test_the_copy_is_the_working_tree_at_its_own_path_less_secrets(checkout):
    write(checkout, {"new.txt": "", "_version.py": "", ".env": "KEY=s3cret"})
    assert run(checkout, "sh", "-c", "pwd; ls -A")[1].split() == [
        str(checkout),
        *(".gitignore", "_version.py", "kept.txt", "new.txt"),
    ]


def test_writes_reach_neither_the_checkout_nor_what_is_beside_it(checkout):
    status, _ = run(checkout, "sh", "-c", "echo changed > kept.txt && touch ../beside")
    assert status == 0
    assert (checkout / "kept.txt").read_text() == "kept"
    assert not (checkout.parent / "beside").exists()


def test_a_folder_that_is_shown_cannot_be_written_to(checkout):
    (tools := checkout.parent / "tools").mkdir()
    tools.chmod(0o777)
    assert "Read-only" in run(checkout, "touch", f"{tools}/planted", visible=(tools,))[1]
    assert not list(tools.iterdir())


def test_a_secret_in_the_environment_is_out_of_reach(checkout, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret")
    output = run(checkout, "sh", "-c", "env; cat /proc/*/environ")[1]
    assert "SARGAM_CHECKOUT" in output and "s3cret" not in output


@pytest.mark.parametrize(
    "path", ["home/.git-credentials", "home/app.pem", "other/code.py", "checkout/.git/config", "home/notes.txt"]
)
def test_a_secret_in_a_file_is_out_of_reach(checkout, monkeypatch, path):
    (secret := checkout.parent / path).parent.mkdir(exist_ok=True)
    with secret.open("a") as file:
        file.write("# s3cret\n")
    monkeypatch.setenv("HOME", str(home := checkout.parent / "home"))
    (checkout / "link").symlink_to(secret)
    # Someone who puts their home on the path does not mean to show all of it.
    output = run(checkout, "cat", "link", str(secret), "kept.txt", variables={"PATH": f"{home}:/usr/bin:/bin"})[1]
    assert "kept" in output and "s3cret" not in output


def test_the_hosts_processes_are_out_of_sight(checkout):
    with subprocess.Popen(["sleep", "16180.3"]) as neighbour:
        output = run(checkout, "cat", f"/proc/{neighbour.pid}/cmdline", "/proc/self/cmdline")[1]
        neighbour.kill()
    assert "cmdline" in output and "16180.3" not in output


def test_commands_never_run_as_root(checkout):
    assert run(checkout, "id", "-u")[1].strip() not in ("", "0")


def test_without_bubblewrap_nothing_runs(checkout, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    with pytest.raises(SargamError, match="bubblewrap is missing"):
        run(checkout, "true")


def test_a_committed_environment_cannot_choose_what_the_host_reveals(checkout):
    write(checkout.parent, {"private/key": "s3cret"})
    planted = {"env/pyvenv.cfg": "", "env/bin/python": "#!/bin/sh\n"}
    commit(checkout, {**planted, "env/lib/python3.11/site-packages/a.pth": f"{checkout.parent}/private\n"})
    (checkout / "env/bin/python").chmod(0o755)
    variables = {"PATH": f"{checkout}/env/bin:/usr/bin:/bin"}
    assert "No such file" in run(checkout, "cat", "../private/key", variables=variables)[1]


def test_the_hosts_loopback_is_out_of_reach(checkout):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()})"
        assert "ConnectionRefusedError" in run(checkout, sys.executable, "-c", code)[1]


@pytest.mark.parametrize("abstract", [False, True], ids=["file", "abstract"])
def test_the_hosts_sockets_are_out_of_reach(checkout, monkeypatch, abstract):
    monkeypatch.chdir(checkout)
    address = f"\0sargam-test-{os.getpid()}" if abstract else "../socket"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(address)
        server.listen()
        code = f"import socket; print(socket.socket(socket.AF_UNIX).connect_ex({address!r}))"
        assert int(run(checkout, sys.executable, "-c", code)[1]) in (errno.ENOENT, errno.ECONNREFUSED)


def test_the_memory_of_one_process_is_capped(checkout):
    assert "MemoryError" in run(checkout, sys.executable, "-c", f"bytes({MEMORY_BYTES + 2**20})")[1]


def test_the_memory_of_all_processes_together_is_capped(checkout, monkeypatch):
    monkeypatch.setattr("worker.sandbox.memory.TOTAL_BYTES", 200 << 20)
    # Shared memory, which no resource limit counts.
    holds = "import mmap, time; (m := mmap.mmap(-1, 80 << 20)).write(bytes(80 << 20)); time.sleep(4); print('lived')"
    output = run(
        checkout,
        "sh",
        "-c",
        'for i in 1 2 3 4; do "$0" -c "$1" & done; wait',
        sys.executable,
        holds,
        visible=(Path(sys.prefix), Path(sys.base_prefix)),
    )[1]
    assert output.count("lived") in (1, 2)


def test_processes_are_capped(checkout):
    assert "fork" in run(checkout, "sh", "-c", f"for i in $(seq {PROCESSES + 20}); do sleep 30 & done")[1]


@pytest.mark.parametrize("folder", [".", "/tmp", "/dev/shm"])
def test_disk_is_capped(checkout, monkeypatch, folder):
    for module in ("bubblewrap", "sandbox"):
        monkeypatch.setattr(f"worker.sandbox.{module}.DISK_BYTES", 8 << 20)
    fills = f"for i in $(seq 20); do head -c 1M /dev/zero > {folder}/$i; done"
    assert "No space left" in run(checkout, "sh", "-c", fills)[1]


def test_output_is_capped(checkout):
    assert len(run(checkout, "head", "-c", "5000000", "/dev/zero")[1]) <= 64 * 1024


def test_nothing_outlives_the_sandbox(checkout):
    def sleepers():
        return [path for path in Path("/proc").glob("*/cmdline") if path.exists() and b"31415.9" in path.read_bytes()]

    with open_sandbox(checkout, Request()) as sandbox:
        process = sandbox.start(("sh", "-c", "setsid sleep 31415.9 & echo up; wait"))
        while "up" not in process.output:
            assert process.wait(0.02) is None
        assert sleepers()
    assert not sleepers()
    assert not sandbox.snapshot.tree.exists()


def test_a_named_port_is_reached_and_its_neighbour_is_not(checkout):
    script = """import socket, sys
with socket.create_connection(("localhost", sys.argv[1])) as named:
    named.sendall(b"x" * 300_000)
    named.shutdown(socket.SHUT_WR)
    print(named.recv(20).decode(), socket.socket().connect_ex(("127.0.0.1", int(sys.argv[2]))) != 0)
"""

    def count_bytes(server):
        with server.accept()[0] as client, client.makefile("rb") as stream:
            client.sendall(b"%d" % len(stream.read()))

    with socket.create_server(("127.0.0.1", 0)) as named, socket.create_server(("127.0.0.1", 0)) as other:
        threading.Thread(target=count_bytes, args=(named,), daemon=True).start()
        ports = [server.getsockname()[1] for server in (named, other)]
        assert run(checkout, sys.executable, "-c", script, *map(str, ports), ports=(ports[0],)) == (0, "300000 True\n")


@pytest.mark.parametrize("port", [0, 1023, 65536])
def test_a_port_that_the_sandbox_cannot_bind_is_refused(checkout, port):
    with pytest.raises(SargamError, match="from 1024 to 65535"):
        run(checkout, "true", ports=(port,))
