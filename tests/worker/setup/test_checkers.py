"""Set-up installs what CI's checks need."""

import pytest

from examples.loopback.hub import Hub
from examples.loopback.world import Executable
from tests.packages import repack
from tests.repositories import commit
from worker.contract.project import Needs, Project
from worker.contract.request import Request
from worker.sandbox.sandbox import open_sandbox
from worker.setup import registries
from worker.setup.environment import Head, NeedsApproval, prepare
from worker.setup.registries import Address, Registries

HOOKS = """\
- {id: shout, name: shout, entry: shout.sh, language: script}
- {id: far, name: far, entry: far, language: conda}
"""


@pytest.fixture
def printed(repository, index, cache):
    def printed(needs, script, head=Head.OWN, base=None):
        request = Request(Project(test=("true",), needs=needs), base=base)
        with (
            prepare(repository, request, cache, Registries(Address.parse(index.url)), head) as environment,
            open_sandbox(repository, environment.applied_to(request)) as sandbox,
        ):
            process = sandbox.start(("sh", "-c", script), git=True)
            assert process.wait(120) is not None
            return process.output

    return printed


def test_a_checker_gets_cis_version_and_the_jobs_other_installs(repository, index, printed):
    for name, version in (("flake8", "1.0"), ("flake8", "2.0"), ("plugin", "1.0"), ("stubs", "1.0")):
        index.publish(name, version)
    base = commit(repository, {"ci/lint.txt": "stubs\nflake8\n"})
    needs = Needs(frozenset({"plugin", "absent"}), frozenset({"ci/lint.txt"}), tools=frozenset({"flake8==1.0"}))
    assert printed(needs, "python -c 'import flake8, plugin, stubs; print(flake8.VERSION)'") == "1.0\n"
    commit(repository, {"ci/lint.txt": "plugin\n"})
    with pytest.raises(NeedsApproval):
        printed(needs, "true", Head.FORK, base)


def test_hooks_are_installed_from_the_bases_settings_and_run_with_no_network(
    tmp_path, repository, index, printed, monkeypatch
):
    names = "pre-commit cfgv identify nodeenv pyyaml virtualenv distlib filelock platformdirs python-discovery"
    index.wheels.update(map(repack, names.split()))
    with Hub(tmp_path / "github") as hub:
        monkeypatch.setattr(registries, "PUBLIC_FORGES", (hub.url.split("/")[2],))
        script = Executable(b'#!/bin/sh\necho "saw $1"; exit 1\n')
        revision = hub.create("team/hooks").commit({".pre-commit-hooks.yaml": HOOKS, "shout.sh": script})
        settings = f"repos:\n- repo: {hub.url}/team/hooks.git\n  rev: {revision}\n  hooks: [id: shout, id: far]\n"
        commit(repository, {".pre-commit-config.yaml": settings, "a.py": ""})
        output = printed(Needs(tools=frozenset({"pre-commit"})), "pre-commit run --files a.py")
    assert "saw a.py" in output and "Skipped" in output, output
