import subprocess

import pytest

from index.errors import SargamError
from worker.contract.project import SETTINGS_FILE, Project, RepositorySettings
from worker.workspace.copy import WorkingCopy

MONOREPO = """
test = "pytest -q"
protected = ["vendor/*"]
budget = 90
[variables]
TZ = "UTC"
[triggers]
workflows = ["CI"]
jobs = ["test*", "api"]
review-comments = true
[[projects]]
folder = "./services/api/"
jobs = ["api", "test [api]"]
python = "3.12"
protected = "migrations/*"
variables = { PORT = 5432, NAME = "Zoë" }
[[projects]]
folder = "services/api/plugin"
test = "make check"
"""


def read(text):
    return RepositorySettings.read({SETTINGS_FILE: text.encode()}.get)


def test_a_repository_without_settings_gets_the_defaults():
    settings = RepositorySettings.read({"pyproject.toml": b"not [ TOML"}.get)
    assert settings.project_at("lib") == Project(folder="lib")
    assert settings.budget is None
    assert settings.triggers.allow("anything", "any workflow")
    assert not settings.triggers.review_comments


def test_the_settings_file_comes_before_pyproject():
    files = {"pyproject.toml": b"[tool.sargam]\nbudget = 5"}
    assert RepositorySettings.read(files.get).budget == 5
    assert RepositorySettings.read({**files, SETTINGS_FILE: b""}.get).budget is None


def test_entries_inherit_from_the_top_and_protect_for_all():
    settings = read(MONOREPO)
    api = settings.project_at("services/api/src")
    assert (api.folder, api.test, api.python) == ("services/api", ("pytest", "-q"), "3.12")
    assert api.variables == {"TZ": "UTC", "PORT": "5432", "NAME": "Zoë"}
    assert settings.project_at("services/api/plugin").test == ("make", "check")
    other = settings.project_at("services/api2")
    assert (other.folder, other.protected) == ("services/api2", ("vendor/*", "services/api/migrations/*"))


def test_commands_written_for_the_root_run_there():
    assert read('test = "pytest tests"').project_at("src/shop").folder == "."


@pytest.mark.parametrize(
    ("job", "folder", "python"),
    [
        ("API (3.10, ubuntu-22.04)", "services/api", "3.10"),
        ("test [api]", "services/api", ""),
        ("test-plugin-py39", "services/api/plugin", "3.9"),
        ("docs (macos-13.5)", ".", ""),
    ],
)
def test_a_job_maps_to_its_project_and_python(job, folder, python):
    project = read(MONOREPO).project_for_job(job)
    assert (project.folder, project.job_python) == (folder, python)


def test_triggers_narrow_the_workflows_and_jobs():
    triggers = read(MONOREPO).triggers
    assert triggers.allow("tests (3.12)", "ci") and triggers.allow("api") and triggers.review_comments
    assert not triggers.allow("tests", "Nightly") and not triggers.allow("lint", "CI")
    assert not read("triggers.jobs = []").triggers.allow("tests")


def test_a_file_saved_on_windows_reads_the_same():
    text = "services = ['''\none\ntwo\n''']\n" + MONOREPO
    assert read("\ufeff" + text.replace("\n", "\r\n")) == read(text)


def test_quoted_shell_characters_need_no_shell():
    assert read("""test = 'pytest -k "a and (b or c)"'""").default.test == ("pytest", "-k", "a and (b or c)")


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("echo a && echo", "a\nx y.py\n"),
        ("A=1 echo", "x y.py\n"),
        ('echo "$@"; echo "$((1 + 1))"', "x y.py\n2\n"),
        ("false\necho", ""),
    ],
)
def test_a_formatter_with_shell_syntax_gets_the_files(command, printed):
    words = read(f"format = '''{command}'''").default.format
    assert subprocess.run([*words, "x y.py"], capture_output=True, text=True).stdout == printed


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("tests = 'x'", "`tests` is not a setting"),
        ("test = ['pytest']", "`test` must be"),
        ('test = "pytest \'a"', "`test` is not a command"),
        ("checks = [1]", "`checks` must be"),
        ("python = 3.10", "`python` must be a version in quotes"),
        ("python = 'latest'", "`python` must be"),
        ("budget = true", "`budget` must be"),
        ("budget = nan", "`budget` must be"),
        ("variables.'A B' = 'x'", "`variables.A B`"),
        ("variables.A = []", "`variables.A` must be"),
        ("variables.PATH = 'bin'", "`variables.PATH`"),
        ("triggers.job = 'x'", "`triggers.job` is not"),
        ("[projects]", "`projects` must be"),
        ("[[projects]]\nfolder = 'a/../..'", "`projects[1].folder`"),
        ("[[projects]]\ntest = 'x'", "`projects[1].folder`"),
        ("[[projects]]\nfolder = 'a'\nbudget = 1", "`projects[1].budget` is not"),
        ('"a\\nb" = 1', "`a\\nb`"),
        ("test = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(text, named):
    with pytest.raises(SargamError) as caught:
        read(text)
    assert named in str(caught.value) and SETTINGS_FILE in str(caught.value)


def test_a_mistake_in_pyproject_is_named_in_full():
    with pytest.raises(SargamError, match=r"pyproject\.toml: `tool\.sargam\.tset`"):
        RepositorySettings.read({"pyproject.toml": b"[tool.sargam]\ntset = 'x'"}.get)


@pytest.mark.parametrize(
    ("pattern", "covered", "free"),
    [
        ("migrations/*", "migrations/a/b.py", "migrate.py"),
        ("src/*.py", "src/a/b.py", "lib/src/b.py"),
        ("*_pb2.py", "api/a_pb2.py", "api/a.py"),
        ("**/gen/*.py", "gen/a/b.py", "general/b.py"),
        ("src/gen*", "src/generated/a.py", "src/a.py"),
        ("/vendor", "vendor/a.py", "src/vendor/a.py"),
        ("api/**/schema.py", "api/schema.py", "schema.py"),
        ("#notes/", "#notes/a.py", "notes/a.py"),
        ("odd\\", "odd\\/a.py", "odd/a.py"),
    ],
)
def test_a_protected_pattern_reads_as_in_gitignore_and_its_star_crosses_folders(pattern, covered, free):
    copy = WorkingCopy(None, None, (pattern,))
    assert copy.is_protected(covered) and not copy.is_protected(free)
