import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from index.errors import SargamError
from worker.contract.check import Check

SCRIPTS = {"lint": "eslint . && npm run style", "style": "prettier -c .", "test": "tsc && node --test"}
WRAPPERS = {
    "package.json": json.dumps({"scripts": SCRIPTS}),
    "web/package.json": json.dumps({"scripts": {"lint": "tsc --noEmit"}}),
    "Makefile": "PY = python\nstyle:\n\t@$(PY) -m black --check .\nall: style\n\tpytest\n",
    "lint.sh": "#!/bin/sh\nset -e\n# pytest comes later\nflake8 \\\n  tests\n",
    ".pre-commit-config.yaml": """repos:
- repo: https://example.com/hooks
  hooks: [{id: ruff-format}, {id: end-of-file-fixer}, {id: check-yaml}]
- repo: local
  hooks: [{id: suite, entry: pytest, stages: [pre-push]}]
""",
}
KINDS = {
    "python3 -m ruff format --check .": "format",
    "uv run --group dev ruff check tests": "lint",
    "A=1 .venv/bin/mypy src 2>&1 | tee log": "types",
    'test -z "$(gofmt -l .)"': "format",
    "git ls-files '*.py' | xargs -n 50 isort -c": "format",
    "black . && git diff --exit-code": "format",
    "./generate && git diff --exit-code": "generated",
    "python manage.py makemigrations --check": "generated",
    "black --check . && mypy .": "types",
    "npm run style": "format",
    "yarn lint": "lint",
    "cd web && npm run lint": "types",
    "make style": "format",
    "./lint.sh": "lint",
    "pre-commit run ruff-format -a": "format",
    "pre-commit run -a": "lint",
    "pre-commit run -a --hook-stage pre-push": None,
    "npm test": None,
    "make all": None,
    "ruff check && python -m unittest": None,
    "./unknown": None,
}


def sh(text, **fields):
    return Check(("sh", "-ec", text), **fields)


def test_a_command_has_the_kind_of_the_tools_that_it_leads_to(opened):
    checkers = opened(WRAPPERS).checkers
    assert {text: checkers.kind_of(sh(text)) for text in KINDS} == KINDS


def test_output_tells_the_kind_unless_tests_are_run_too(opened):
    checkers, said = opened(WRAPPERS).checkers, "a.ts(1,1): error TS2304: Cannot find name 'b'.\n"
    assert checkers.kind_of(sh("./unknown"), said) == "types"
    assert checkers.kind_of(sh("npm test"), said) is None
    assert checkers.kind_of(sh("./unknown"), said + "Ran 3 tests in 0.1s\n") is None


def test_thousands_of_findings_come_back_from_the_checks_folder(opened):
    checkers = opened({"app/a b.py": "".join(f"print(name{n})\n" for n in range(3000)), "a b.py": "x\n"}).checkers
    run = checkers.run(sh("ruff check --select $RULE", folder="app", variables={"RULE": "F821"}), {})
    assert [(each.path, each.line, each.code) for each in run.findings] == [
        ("app/a b.py", line, "F821") for line in range(1, 3001)
    ]


def test_runs_in_several_threads_see_only_their_own_files(opened):
    checkers, check = opened({"a.py": ""}).checkers, sh("ruff check --select F")
    with ThreadPoolExecutor(2) as pool:
        runs = pool.map(lambda n: checkers.run(check, {f"m{n}.py": b"import os\n"}), range(6))
    assert [[each.path for each in run.findings] for run in runs] == [[f"m{n}.py"] for n in range(6)]


@pytest.mark.parametrize(
    ("command", "cause"),
    [("python -m no_such_linter", "No module named"), ("no-such-linter", "not found"), ("ruff check", "ruff.toml")],
)
def test_a_missing_tool_or_refused_settings_are_no_red_check(opened, command, cause):
    with pytest.raises(SargamError, match=cause):
        opened({"ruff.toml": "no-such-setting = 1\n", "a.py": ""}).checkers.run(sh(command), {})
