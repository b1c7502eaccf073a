import json
import subprocess
import sys
from functools import partial

import pytest

from index.errors import SargamError
from index.git import git
from tests.packages import Index
from tests.projects import TOOLS_PATH
from tests.repositories import commit, write
from worker.contract.check import Check
from worker.contract.patch import Change, Patch
from worker.contract.project import Project, RepositorySettings
from worker.propose.tools import run_fixers
from worker.setup.locking import open_proxy
from worker.setup.registries import Address, Registries

CRATE = {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n', ".gitignore": "target\n"}
RUST = "pub fn a(x: u8) -> u8 {\n    x\n}\n"
RULES = {"eslint.config.mjs": 'export default [{ rules: { "prefer-const": 2 } }];\n'}
TOOLS = {
    "ruff format --diff": ("a.py", "x=1\r\n", "x = 1\r\n", {}),
    "ruff check --select F401": ("a.py", "import os\nx = 1\n", "x = 1\n", {}),
    "black --check .": ("a b.py", "x=1\n", "x = 1\n", {}),
    "isort --check-only --diff .": ("a.py", "import sys\nimport os\n", "import os\nimport sys\n", {}),
    "codespell": ("a.py", "x = 1  # teh\n", "x = 1  # the\n", {}),
    "prettier --check a.js": ("a.js", "f( 1 )\n", "f(1);\n", {}),
    "eslint .": ("a.js", "let a = 1;\nf(a);\n", "const a = 1;\nf(a);\n", RULES),
    "biome ci a.js": ("a.js", "f( 1 )\n", "f(1);\n", {}),
    "gofmt -l .": ("a.go", "package  a\n", "package a\n", {}),
    "cargo fmt --all -- --check": ("src/lib.rs", RUST.replace(": ", ":"), RUST, CRATE),
    "cargo clippy -- -D warnings": ("src/lib.rs", RUST.replace("  x", "  return x;"), RUST, CRATE),
}


@pytest.mark.parametrize("command", TOOLS)
def test_a_tools_own_fixer_turns_its_check_green(opened, mend, command):
    path, before, after, others = TOOLS[command]
    assert mend(run_fixers, opened({path: before, **others}), command) == ({path: after}, 0)


def test_fixers_behind_make_take_turns_until_nothing_changes(opened, mend):
    files = {"Makefile": "lint:\n\truff format --check\n\tgit ls-files '*.py' | xargs ruff check --select F401\n"}
    workspace = opened({**files, "a.py": "import os\n\nx=1\n"})
    assert mend(run_fixers, workspace, "make lint") == ({"a.py": "x = 1\n"}, 0)


def test_no_unsafe_fix_is_made_even_if_the_project_allows_it(opened, mend):
    workspace = opened({"ruff.toml": "unsafe-fixes = true\n", "a.py": "def f(a):\n    return a == None\n"})
    assert mend(run_fixers, workspace, "ruff check --select E711 --unsafe-fixes") == ({}, 1)


def test_a_misspelt_name_is_left_alone(opened, mend):
    assert mend(run_fixers, opened({"a.py": "api.recieve()\n"}), "codespell")[0] == {}


def test_a_projects_own_fixer_changes_only_the_files_complained_of(opened, mend):
    settings = b"""[[fixers]]\ncheck = "sh style.sh"\nfix = "sed -i s/bad/good/ *.txt; ln -s a.txt link"\n"""
    project = RepositorySettings.read({".github/sargam.toml": settings}.get).default
    files = {"style.sh": "! grep -Hn bad a.txt | sed 's/:bad/: bad/' | grep .", "a.txt": "bad\n", "b.txt": "bad\n"}
    assert mend(run_fixers, opened(files, project=project), "sh style.sh") == ({"a.txt": "good\n"}, 0)


def test_what_a_generator_writes_is_the_fix_but_for_links_and_ignored_files(opened, mend):
    script = "tr a-z A-Z <words >build/LOUD; echo 1 >new; rm -f old; echo 2 >run.log; ln -sf words link"
    files = {"generate.sh": script, "words": "b\n", "build/LOUD": "A\n", "old": "", ".gitignore": "*.log\n"}
    fixed = mend(run_fixers, opened(files), "sh generate.sh && git diff --exit-code")
    assert fixed == ({"build/LOUD": "B\n", "new": "1\n", "old": None}, 0)


def test_django_writes_the_missing_migration(opened, mend):
    files = {
        "settings.py": "INSTALLED_APPS = ['shop']\n",
        "shop/models.py": "from django.db import models\nclass Item(models.Model): pass\n",
        "shop/migrations/__init__.py": "",
    }
    workspace = opened(files, {"DJANGO_SETTINGS_MODULE": "settings", "PYTHONPATH": "."})
    texts, status = mend(run_fixers, workspace, "django-admin makemigrations --check --dry-run")
    assert (list(texts), status) == (["shop/migrations/0001_initial.py"], 0)


def test_hooks_run_from_the_users_cache_and_those_that_only_check_are_made_to_write(opened, mend, tmp_path):
    manifest = "- {id: ruff, name: ruff, entry: ruff check, language: system, types: [python]}\n"
    hook = {"id": "ruff", "args": ["--select", "F401"]}
    origin = {"repo": str(tmp_path / "hooks"), "rev": commit(tmp_path / "hooks", {".pre-commit-hooks.yaml": manifest})}
    files = {
        ".pre-commit-config.yaml": json.dumps({"repos": [{**origin, "hooks": [hook]}]}),
        "a.py": "import os\nx=1\n",
    }
    variables = {"PRE_COMMIT_HOME": str(tmp_path / "cache"), "PATH": TOOLS_PATH}
    with pytest.raises(SargamError, match="checked nothing"):
        opened(files, variables).checkers.run(Check(("pre-commit", "run", "-a")), {})
    subprocess.run(["pre-commit", "install-hooks"], cwd=tmp_path / "project", env=variables, check=True)
    assert mend(run_fixers, opened(files, variables), "pre-commit run --all-files") == ({"a.py": "x=1\n"}, 0)


MANIFESTS = {
    "uv": ("uv sync --locked", '[[tool.uv.index]]\nurl = "{}"\ndefault = true\n'),
    "poetry": ("poetry check --lock", '[[tool.poetry.source]]\nname = "team"\nurl = "{}"\n'),
}


@pytest.mark.parametrize("tool", MANIFESTS)
def test_a_lock_gains_the_new_package_through_the_proxy_and_moves_no_other(opened, mend, tmp_path, tool):
    command, source = MANIFESTS[tool]
    with Index() as index:
        manifest = '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["old"]\n'
        manifest += source.format(index.url)
        index.publish("old", "1.0")
        write(tmp_path / "project", {"pyproject.toml": manifest})
        subprocess.run([tool, "lock"], cwd=tmp_path / "project", env={"PATH": TOOLS_PATH, "HOME": tmp_path}, check=True)
        index.publish("old", "2.0")
        index.publish("new", "3.0")
        proxy = partial(open_proxy, Registries(Address.parse(index.url)))
        texts, status = mend(
            run_fixers, opened({"pyproject.toml": manifest.replace('"old"', '"old", "new"')}, proxy=proxy), command
        )
    assert (list(texts), status) == ([f"{tool}.lock"], 0)
    assert '"old"\nversion = "1.0"' in texts[f"{tool}.lock"] and '"new"\nversion = "3.0"' in texts[f"{tool}.lock"]


def test_npms_lock_follows_its_manifest(opened, mend):
    files = {
        "package.json": '{"name": "a", "dependencies": {"b": "file:b"}}',
        "b/package.json": '{"name": "b", "version": "1.0.0"}',
        "package-lock.json": '{"name": "a", "lockfileVersion": 3, "packages": {"": {"name": "a"}}}',
    }
    texts, status = mend(run_fixers, opened(files), "npm ci")
    assert (list(texts), status) == (["package-lock.json"], 0)


def test_a_check_gets_a_repository_with_base_and_head_and_nothing_private(opened, tmp_path):
    checkout = tmp_path / "project"
    commit(checkout, {"a": "1\n", "b": "1\n"})
    git(checkout, "tag", "v1.2")
    git(checkout, "remote", "add", "origin", "https://user:secret@example.com/a")
    git(checkout, "checkout", "-qb", "topic")
    asking = "git diff --name-only origin/main; git status -s; git describe --abbrev=0; git remote; cat .git/config"
    output = opened({"a": "2\n"}).checkers.run(Check(("sh", "-ec", asking)), {"c": b""}).output
    assert output.startswith("a\nc\nv1.2\n[core]") and "secret" not in output


@pytest.mark.parametrize(("asks", "gets"), [("check_call(['git', 'diff', '--exit-code'])", True), ("STDOUT", False)])
def test_only_tests_that_need_a_repository_get_one(opened, asks, gets):
    test = (
        f"import os, subprocess\ndef test_git():\n    subprocess.{asks}\n    assert os.path.isdir('.git') is {gets}\n"
    )
    project = Project(test=(sys.executable, "-m", "pytest"))
    workspace = opened({"test_git.py": test}, {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, project)
    assert workspace.suite.first_run(60).passed == ["test_git.py::test_git"]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("a=1\nb=2\n", "a=1\nb=3\n", "a=1\nb = 3\n"),
        ("import os\n\nb = 2\n", "\nb = 2\n", "b = 2\n"),
        ("if a:\n  b=1\n  c=2\n", "if a:\n  b=1\n  c=3\n", "if a:\n    b = 1\n    c = 3\n"),
    ],
)
def test_a_patch_is_formatted_without_tidying_other_lines(opened, before, after, expected):
    checkers = opened({"a.py": before, "b.py": "x=1\n", "pyproject.toml": "[tool.ruff.format]\n"}).checkers
    patch = checkers.formatted(Patch((Change("a.py", before.encode(), after.encode()),)))
    assert patch == Patch((Change("a.py", before.encode(), expected.encode()),))


def test_a_project_without_a_formatter_gets_none(opened):
    patch = Patch((Change("a.py", b"a = 1\n", b"a=2\n"),))
    assert opened({"a.py": "a = 1\n", "pyproject.toml": "[tool.ruff]\n"}).checkers.formatted(patch) == patch
