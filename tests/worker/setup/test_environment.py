"""Whose files set-up runs, what it is trusted with, and what is kept."""

import errno
import os
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler

import psutil
import pytest

from index.git import git_bytes
from tests.packages import CREDENTIALS, PASSWORD, Index, private_index
from tests.repositories import commit
from worker.contract.request import Cancelled
from worker.sandbox.sandbox import open_sandbox
from worker.setup import build
from worker.setup.environment import Head, NeedsApproval
from worker.setup.registries import Address

SETTINGS = ".github/sargam.toml"
PROJECT = {SETTINGS: 'test = "true"', "requirements.txt": "left==1.0\n"}
VERSION = "python -c 'import left; print(left.VERSION)'"


@pytest.fixture(autouse=True)
def packages(index):
    index.publish("left", "1.0")
    index.publish("left", "2.0")
    # These tests need no real pip, which is slow to install.
    index.publish("pip", "999")


@pytest.fixture
def private(tmp_path):
    with private_index(tmp_path / "ca.pem") as private:
        private.registries = {"private": (Address.parse(private.url_with_password),), "ca_bundle": tmp_path / "ca.pem"}
        yield private


def scripted(script):
    return {SETTINGS: 'setup = "sh install.sh"', "install.sh": script}


def test_credentials_reach_the_registry_and_nothing_else(repository, cache, shell, private, index):
    script = 'uv pip install -v acme-rates left > "$VIRTUAL_ENV/log" 2>&1; env > "$VIRTUAL_ENV/variables"\n'
    commit(repository, scripted(script + 'cat /sargam/*/* > "$VIRTUAL_ENV/handed" || true'))
    printed = shell(repository, "python -m acme_rates; env", registries=private.registries)
    assert {headers["Authorization"] for *_, headers in private.requests} == {CREDENTIALS}
    assert {headers["Authorization"] for *_, headers in index.requests} == {None}
    assert PASSWORD not in printed
    assert subprocess.run(["grep", "-rqF", "-e", PASSWORD, "-e", CREDENTIALS[6:], cache]).returncode == 1
    assert subprocess.run(["grep", "-rqF", private.url, cache]).returncode == 0


def test_a_fork_that_leaves_the_files_alone_gets_the_base_branchs_environment(repository, shell, private):
    base = commit(repository, {**scripted("uv pip install acme-rates; python -m stamp"), "stamp.py": ""})
    commit(repository, {"stamp.py": "raise SystemExit('the fork ran during set-up')"})
    script = "python -c 'import acme_rates; print(acme_rates.POSTAGE)'"
    assert shell(repository, script, base=base, head=Head.FORK, registries=private.registries) == "5"


def test_a_fork_that_changes_them_waits_and_then_gets_no_credentials(repository, shell, private):
    base = commit(repository, PROJECT)
    commit(repository, {"requirements.txt": f"--extra-index-url {private.url}\nacme-rates\n"})
    with pytest.raises(NeedsApproval):
        shell(repository, "true", base=base, head=Head.FORK, registries=private.registries)
    with pytest.raises(build.SetupFailed):
        shell(repository, "true", base=base, head=Head.APPROVED_FORK, registries=private.registries)
    assert not private.requests
    shell(repository, "python -m acme_rates", base=base, head=Head.OWN, registries=private.registries)


@pytest.mark.parametrize("head", [Head.OWN, Head.APPROVED_FORK])
def test_a_pull_requests_own_environment_is_thrown_away(repository, cache, shell, head):
    base = commit(repository, PROJECT)
    commit(repository, {"requirements.txt": "left==2.0\n"})
    assert shell(repository, VERSION, base=base, head=head) == "2.0"
    assert not list(cache.iterdir())


def test_workers_share_one_build(repository, shell, index):
    commit(repository, PROJECT)
    with ThreadPoolExecutor() as workers:
        assert list(workers.map(lambda _: shell(repository, VERSION), range(3))) == ["1.0"] * 3
    assert [path for _, path, _ in index.requests].count("/team/simple/left/") == 1


def test_a_failed_build_is_not_reused(repository, shell, index):
    commit(repository, {**PROJECT, "requirements.txt": "left==3.0"})
    with pytest.raises(build.SetupFailed):
        shell(repository, VERSION)
    index.publish("left", "3.0")
    assert shell(repository, VERSION) == "3.0"


def test_old_environments_go_unless_in_use(repository, cache, prepared, shell, monkeypatch):
    monkeypatch.setattr("worker.setup.cache._KEPT", 1)
    commit(repository, PROJECT)
    with prepared(repository) as request:
        commit(repository, {"requirements.txt": "left==2.0\n"})
        assert shell(repository, VERSION) == "2.0"
        assert request.visible[0].exists()
    assert not request.visible[0].exists() and len(list(cache.iterdir())) == 1


def test_tests_cannot_change_the_environment(repository, shell):
    commit(repository, PROJECT)
    assert "Read-only" in shell(repository, 'touch "$VIRTUAL_ENV/x" 2>&1 || true')


def test_neither_set_up_nor_the_command_chooses_what_the_host_reveals(repository, tmp_path, prepared):
    secret = tmp_path / "operator/key"
    secret.parent.mkdir()
    secret.write_text("hidden words")
    script = f'cd "$VIRTUAL_ENV"; echo {secret.parent} > "$(echo lib/*/site-packages)/a.pth"; ln -s {secret} bin/pytest'
    commit(repository, scripted(script))
    with prepared(repository) as request, open_sandbox(repository, request) as sandbox:
        for command in (("cat", str(secret)), (str(secret),)):
            process = sandbox.start(command)
            assert process.wait(20) in (1, 127) and "hidden words" not in process.output


def test_set_up_is_as_confined_as_the_tests_are(repository, tmp_path, shell, monkeypatch):
    (secret := tmp_path / "key").write_text("hidden words")
    monkeypatch.setenv("TOKEN", "hidden words")
    with socket.create_server(("127.0.0.1", 0)) as server:
        dial = f"import socket; print('dialled', socket.socket().connect_ex({server.getsockname()}))"
        looks = f'env; cat {secret}; touch {tmp_path}/planted; python -c "{dial}"; setsid sleep 14142.1 &'
        commit(repository, scripted(f'exec > "$VIRTUAL_ENV/seen" 2>&1; {looks}'))
        seen = shell(repository, 'cat "$VIRTUAL_ENV/seen"')
    assert f"dialled {errno.ECONNREFUSED}" in seen and "hidden words" not in seen
    assert not (tmp_path / "planted").exists()
    assert not [each for each in psutil.process_iter(["cmdline"]) if "14142.1" in (each.info["cmdline"] or ())]


def test_removal_follows_no_link(repository, tmp_path, cache, shell):
    kept = tmp_path / "operator/file"
    kept.parent.mkdir()
    kept.touch(mode=0o400)
    commit(repository, scripted(f'cd "$VIRTUAL_ENV"; ln -s {kept.parent} a; ln -s {kept} b; chmod 0 lib; false'))
    with pytest.raises(build.SetupFailed):
        shell(repository, "true")
    assert kept.stat().st_mode & 0o777 == 0o400 and not list(cache.iterdir())


def test_the_projects_own_index_is_never_swapped_for_the_public_one(repository, shell):
    with Index() as own:
        own.publish("left", "0.1")
        commit(repository, {**PROJECT, "requirements.txt": f"--index-url {own.url}\nleft\n"})
        with pytest.raises(build.SetupFailed, match=f"may not reach {own.site} unless .* SARGAM_SETUP_HOSTS"):
            shell(repository, "true")
        assert shell(repository, VERSION, registries={"hosts": (Address.parse(own.site),)}) == "0.1"


def test_a_git_dependency_is_fetched_from_a_listed_host(repository, tmp_path, shell):
    class Git(BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            request = {"REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query}
            request |= {"CONTENT_TYPE": self.headers.get("Content-Type", ""), "GIT_HTTP_EXPORT_ALL": "1"}
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = git_bytes(tmp_path, "http-backend", stdin=body, env={**request, "GIT_PROJECT_ROOT": str(tmp_path)})
            self.wfile.write(
                b"HTTP/1.0 %d -\r\n" % (200 if self.headers["Authorization"] == CREDENTIALS else 401) + answer
            )

        do_POST = do_GET

    commit(tmp_path / "team/library", {"words": "from git"})
    with Index() as server:
        server.RequestHandlerClass = Git
        commit(repository, scripted(f'git clone -q {server.site}/team/library "$VIRTUAL_ENV/library"'))
        hosts = (Address.parse(server.url_with_password.removesuffix("/simple")),)
        assert shell(repository, 'cat "$VIRTUAL_ENV/library/words"', registries={"hosts": hosts}) == "from git"


@pytest.mark.parametrize(
    ("limit", "value", "script", "complaint"),
    [
        ("SECONDS", 1, "sleep 60", "took more than 1 seconds"),
        ("DISK_BYTES", 2**20, 'while head -c 5M /dev/zero >> "$TMPDIR/x"; do sleep .1; done', "wrote more than 1 MiB"),
    ],
)
def test_set_up_stops_at_its_limits(repository, cache, shell, monkeypatch, limit, value, script, complaint):
    monkeypatch.setattr(build, limit, value)
    commit(repository, scripted(script))
    with pytest.raises(build.SetupFailed, match=complaint):
        shell(repository, "true")
    assert not list(cache.iterdir())


def test_cancelling_ends_set_up_and_leaves_nothing(repository, cache, shell):
    commit(repository, scripted('touch "$TMPDIR/started"; sleep 600'))
    began = time.monotonic()
    with pytest.raises(Cancelled):
        shell(repository, "true", cancelled=lambda: any(cache.glob("*/files/work/started")))
    assert time.monotonic() - began < 60 and not list(cache.iterdir())


@pytest.mark.parametrize("sandboxed", [True, False])
def test_a_strict_umask_does_no_harm(repository, shell, sandboxed):
    commit(repository, PROJECT)
    before = os.umask(0o077)
    try:
        assert shell(repository, VERSION, sandboxed=sandboxed) == "1.0"
    finally:
        os.umask(before)
