"""The quick checks of a checkout: all that it asks for, and no other."""

import pytest

from bot.checks.configured import configured_checks
from worker.contract.project import Project

CI = ".github/workflows/ci.yml"
HOOKS = "repos:\n- repo: https://example.invalid/ruff\n  rev: v1\n  hooks:\n  - id: ruff-format\n"
RUFF = "[tool.ruff.lint]\nselect = ['E']\n"


def workflow(*scripts, event="pull_request"):
    return f"on: {event}\njobs:\n  ci:\n    steps:\n" + "".join(f"    - run: {script}\n" for script in scripts)


@pytest.fixture
def found(tmp_path):
    def found(files, installed="ruff black flake8 mypy npx", project=None):
        programs = {name if "/" in name else f"../bin/{name}": "" for name in installed.split()}
        (root := tmp_path / "project").mkdir()
        for name, text in (files | programs).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
            (root / name).chmod(0o755)
        checks = configured_checks(root, project or Project(), {"PATH": str(tmp_path / "bin")})
        return [check.shown.replace(f"{root}/", "") for check in checks]

    return found


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        ({"pyproject.toml": "[project]\nname = 'x'\n"}, []),
        ({"pyproject.toml": "[tool.ruff]\nline-length = 9\n[tool.mypy]\nstrict = true\n"}, []),
        ({"pyproject.toml": f"{RUFF}[tool.black]\n", ".flake8": "[flake8]\n"}, ["ruff check .", "black --check ."]),
        ({"ruff.toml": "[format]\n", "mypy.ini": "[mypy]\nfiles = src\n"}, ["ruff format --check .", "mypy"]),
        ({CI: workflow("uv run mypy src", "pytest", "pylint x", "make docs"), "pyproject.toml": RUFF}, ["mypy src"]),
        ({CI: workflow("black --check .", event="release")}, []),
        ({".pre-commit-config.yaml": HOOKS, "pyproject.toml": "[tool.black]\n"}, ["ruff format --check ."]),
        ({".pre-commit-config.yaml": f"{HOOKS}    exclude: vendor\n"}, []),
        ({CI: "{", "pyproject.toml": "[", "package.json": "[]"}, []),
    ],
)
def test_only_what_the_project_chose_is_run(found, files, checks):
    assert found(files) == checks


def test_package_scripts_count_where_they_check_and_their_tool_is_installed(found):
    scripts = '{"scripts": {"lint": "eslint .", "format": "prettier --write .", "types": "tsc", "build": "eslint x"}}'
    assert found({"package.json": scripts}, "npx node_modules/.bin/eslint node_modules/.bin/prettier") == [
        "npx eslint ."
    ]


def test_a_tool_is_found_in_an_environment_that_is_not_active(found):
    assert found({CI: workflow("python -m ruff check")}, ".venv/bin/ruff") == [".venv/bin/ruff check"]


def test_a_project_gets_its_own_checks_and_not_its_neighbours(found):
    files = {CI: workflow("cd a && mypy", "cd b && flake8")}
    assert found(files, project=Project("a", checks=(("./own",),))) == ["cd a && ./own", "cd a && mypy"]
