import re

import pytest
from typer.testing import CliRunner

from bot.cli.app import app
from examples.loopback.hub import Hub
from index.errors import SargamError
from index.git import git
from tests.packages import PASSWORD, public_index
from tests.repositories import commit, write

SETTINGS = ".github/sargam.toml"


@pytest.fixture(autouse=True)
def index(monkeypatch):
    with public_index() as index:
        monkeypatch.setenv("SARGAM_INDEX_URL", index.url)
        monkeypatch.setenv("SARGAM_NO_PROXY", "*")
        yield index


def doctor(*arguments):
    result = CliRunner().invoke(app, ["doctor", *map(str, arguments)], catch_exceptions=False)
    verdicts = re.findall(r"^(ok|FAIL) +(\S+)", result.output, re.MULTILINE)
    return result.exit_code, [" ".join(verdict) for verdict in verdicts], result.output


def test_uncommitted_settings_are_tried_without_ignored_files_and_nothing_is_written(tmp_path):
    commit(tmp_path, {SETTINGS: "test = 'false'", ".gitignore": "local\n", "gone.py": ""})
    (tmp_path / "gone.py").unlink()
    settings = "services = 'touch /tmp/up'\nformat = 'test -f'\nchecks = ['test ! -e local']\nvariables.A = 'b'"
    test = "import os\ndef test_it(): assert os.path.exists('/tmp/up') and os.environ['A'] == 'b'"
    write(tmp_path, {SETTINGS: settings, "test_it.py": test, "local": ""})
    before = git(tmp_path, "status", "--short", "--ignored"), git(tmp_path, "count-objects")
    status, verdicts, output = doctor(tmp_path)
    assert verdicts == ["ok settings", "ok set-up", "ok services", "ok tests", "ok format", "ok check"], output
    assert status == 0 and "1 passed" in output
    assert (git(tmp_path, "status", "--short", "--ignored"), git(tmp_path, "count-objects")) == before


def test_each_project_of_a_monorepo_gets_its_failures_and_remedies(tmp_path):
    settings = """
        test = "true"
        projects = [
          { folder = "a" },
          { folder = "b", services = ["true", "echo port taken; false"] },
          { folder = "c", test = "printf '\\u001b[2J'; false", format = "absent-tool", checks = ["false", "true"] },
          { folder = "d" },
        ]
    """
    commit(tmp_path, {SETTINGS: settings, "a/requirements.txt": "absent", "b/x.py": "", "c/x.py": ""})
    status, verdicts, output = doctor(tmp_path)
    failures = [verdict.split()[1] for verdict in verdicts if verdict.startswith("FAIL")]
    assert (status, failures) == (1, ["set-up", "services", "tests", "format", "check", "settings"]), output
    assert "port taken" in output and "install it with" in output and "\x1b[2J" not in output


def test_an_unknown_key_is_named(tmp_path):
    commit(tmp_path, {SETTINGS: "tset = 'x'"})
    with pytest.raises(SargamError, match="`tset`"):
        doctor(tmp_path)


def test_the_machine_is_checked_and_no_password_is_shown(monkeypatch, tmp_path, index):
    monkeypatch.setenv("SARGAM_REGISTRIES", index.url_with_password)
    monkeypatch.setenv("SARGAM_DATABASE_URL", f"sqlite:///{tmp_path}/absent/sargam.db")
    status, verdicts, output = doctor()
    assert (status, verdicts) == (1, ["ok sandbox", "ok set-up", "FAIL database", "ok GPU", "ok model", "ok App"])
    assert "SARGAM_DATABASE_URL" in output and PASSWORD not in output


def test_the_apps_credentials_permissions_and_deliveries_each_get_their_remedy(monkeypatch, tmp_path, sargam_home):
    def failure():
        _, verdicts, output = doctor()
        assert "ghs_" not in output and "PRIVATE KEY" not in output
        return " ".join(line for line in output.splitlines() if line.startswith("FAIL")), verdicts[5:]

    with Hub(tmp_path) as hub:
        for name, value in hub.variables().items():
            monkeypatch.setenv(name, value)
        assert "/apps/sargam/installations/new" in failure()[0]
        hub.install(shop := hub.create("team/shop"), checks="read")
        text, verdicts = failure()
        assert verdicts == ["ok credentials", "FAIL permissions", "FAIL deliveries"]
        assert "lacks checks: write; its owner must accept" in text and "start `sargam serve`" in text
        hub.granted[shop.installation]["checks"] = "write"
        hub.hooks.attempts[-1][0]["status_code"] = 401
        assert "SARGAM_WEBHOOK_SECRET must equal" in failure()[0]
        hub.hooks.attempts[-1][0]["status_code"] = 202
        assert failure() == ("", ["ok credentials", "ok permissions", "ok deliveries"])
        hub.manifest = hub.manifest | {"default_events": ["status"]}
        assert "the event workflow_run" in failure()[0]
        (sargam_home / "app.env").touch()
        (sargam_home / "app.env").chmod(0o644)
        assert "chmod 600" in failure()[0]
        monkeypatch.setenv("SARGAM_APP_ID", "8")
        assert failure()[1] == ["FAIL credentials"]
    assert not hub.violations
