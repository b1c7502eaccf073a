import socket
import sys
import threading
from pathlib import Path

import pytest

from index.errors import SargamError
from tests.repositories import commit, write
from worker.request import Request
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


def test_planted_secrets_are_out_of_reach(checkout, monkeypatch):
    write(checkout.parent, {"key": "s3cret"})
    monkeypatch.setenv("TOKEN", "s3cret")
    (checkout / "link").symlink_to(checkout.parent / "key")
    _, output = run(checkout, "sh", "-c", "env; cat link ../key kept.txt")
    assert "kept" in output
    assert "s3cret" not in output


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


def test_memory_processes_and_output_are_capped(checkout):
    assert "MemoryError" in run(checkout, sys.executable, "-c", f"bytes({MEMORY_BYTES + 2**20})")[1]
    forks = f"for i in $(seq {PROCESSES + 20}); do sleep 30 & done"
    assert "fork" in run(checkout, "sh", "-c", forks)[1]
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
