"""From a failed job to its checks, by the base branch's files alone."""

import json
import random
import time

import pytest
import yaml

from bot.checks.expressions import UNKNOWN, Partial, evaluate
from bot.checks.failed import NOT_ON_BASE, failed_step
from bot.checks.files import Files
from bot.checks.steps import DEPLOYS, INSTALLS, NO_CHECK, read_steps
from bot.checks.workflows import jobs_of
from bot.github.evidence import Failure, of_log
from worker.contract.check import Check

CI = ".github/workflows/ci.yml"
PROJECT = {
    "Makefile": "SRC = src tests\nlint: env\n\t@ruff check $(SRC)\nenv:\n\tuv sync\nship: lint\n\ttwine upload dist/*\n"
    "schema:\n\tpython tools/schema.py\n",
    "package.json": json.dumps({"scripts": {"lint": "eslint .", "test": "npm run lint && jest", "ci": "npm publish"}}),
    "tox.ini": "[base]\ndirs = src\n[testenv]\ncommands =\n  pytest {posargs}\n  cov: coverage report\n"
    "[testenv:{style,lint}]\ndeps = flake8-bugbear==24.1\ncommands = flake8 {[base]dirs}\n",
    "noxfile.py": "DIRS = ['src']\n@nox.session\ndef types(session):\n    session.install('mypy')\n"
    "    session.run('mypy', *DIRS, *session.posargs)\n",
    "pyproject.toml": '[tool.poe.tasks]\nstyle = "black --check ."\n',
    "scripts/check": "#!/bin/sh\nif [ -d venv ]; then echo; fi\nruff check .\n",
    "scripts/test-all": "#!/bin/sh\npytest\ngit push origin HEAD\n",
}


def files_of(steps, job=None, top=None, files=None):
    workflow = {"on": "pull_request", **(top or {}), "jobs": {"ci": {**(job or {}), "steps": steps}}}
    texts = PROJECT | {CI: yaml.safe_dump(workflow, sort_keys=False)} | (files or {})
    return Files(lambda path: texts[path].encode() if path in texts else None)


def failed(files, job="ci", step="Step", **facts):
    return failed_step(files, Failure(job, frozenset(), False, path=CI, event="pull_request", step=step, **facts))


def read(step, **settings):
    [job] = jobs_of(files_of([{"run": step} if isinstance(step, str) else step], **settings), CI)
    return read_steps(job)[0]


@pytest.mark.parametrize(
    ("step", "found"),
    [
        ("pip install ruff\nruff check . && black --check .", {"ruff check .": "lint", "black --check .": "format"}),
        ("uv run --python ${{ steps.py.outputs.v }} -- mypy \\\n  src # all", {"mypy src": "types"}),
        ("uvx ruff@0.6.0 format --diff 2>&1 | tee log", {"ruff format --diff": "format"}),
        ("coverage run --source x -m pytest -q\ncodecov", {"python -m pytest -q": "tests"}),
        ('DIRS="a b"\ncd web\nnpx eslint $DIRS || (echo no; exit 1)', {"cd web && npx eslint a b": "lint"}),
        ('test -z "$(gofmt -l .)"', {'test -z "$(gofmt -l .)"': "format"}),
        ('out=$(gofmt -l .)\ntest -z "$out"', {'out=$(gofmt -l .)\ntest -z "$out"': "format"}),
        ("make lint", {"ruff check src tests": "lint"}),
        ("make schema\ngit diff --exit-code", {"make schema\ngit diff --exit-code": "generated"}),
        ("npm test", {"npx eslint .": "lint", "npx jest": "tests"}),
        ("tox -e lint,py312 -- -x", {"flake8 src": "lint", "pytest -x": "tests"}),
        ("nox -s types-3.12", {"mypy src": "types"}),
        ("poe style", {"black --check .": "format"}),
        ("scripts/check", {"scripts/check": "lint"}),
        ("pre-commit run --from-ref origin/${{ github.base_ref }}", {"pre-commit run --from-ref origin/main": None}),
        ({"uses": "psf/black@stable", "with": {"src": "pkg"}}, {"black --check --diff pkg": "format"}),
        ({"uses": "pre-commit/action@v3"}, {"pre-commit run --all-files": None}),
    ],
)
def test_a_step_is_followed_to_its_checks(step, found):
    assert {each.check.shown: each.check.kind for each in read(step).found} == found


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("pytest && twine upload dist/*", DEPLOYS),
        ("make ship", DEPLOYS),
        ("npm run ci", DEPLOYS),
        ("scripts/test-all", DEPLOYS),
        ("ruff check . || git -c a=b push", DEPLOYS),
        ({"name": "Deploy the tested site", "run": "./check.py"}, DEPLOYS),
        ("pip install pytest ruff", INSTALLS),
        ("ruff check . || true", NO_CHECK),
        ("echo 'ruff check .'\ncat <<END\npytest\nEND", NO_CHECK),
        ({"uses": "someone/lint@v1"}, NO_CHECK),
        ("ruff check ${{ github.event.pull_request.title }}", "only the run knew"),
        ({"run": 'ruff check "$WHAT"', "env": {"WHAT": "${{ github.head_ref }}"}}, "only the run knew"),
        ("cd ../other\npytest", "outside the repository"),
        ({"name": "Test", "run": "docker run image pytest"}, "needs `docker`"),
    ],
)
def test_a_step_that_is_no_check_or_cannot_be_reproduced_is_left_alone(step, reason):
    reading = read(step)
    assert not reading.found and reason in reading.reason


def test_folder_and_variables_come_from_every_level_and_a_secret_from_none():
    secrets = {"TOKEN": "${{ secrets.TOKEN }}", "URL": "https://${{ secrets.A || 'b' }}@x", "ID": "${{ github.token }}"}
    step = {"run": "C=3 mypy", "env": {"B": "${{ env.A }}2", "MYPYPATH": "${{ github.workspace }}/stubs", **secrets}}
    job = {"defaults": {"run": {"working-directory": "api"}}, "env": {"PATH": "/nowhere"}}
    [found] = read(step, job=job, top={"env": {"A": 1}}).found
    assert found.check == Check(("mypy",), "types", "api", {"A": "1", "B": "12", "C": "3", "MYPYPATH": "../stubs"})


def test_a_jobs_name_chooses_among_the_combinations_of_the_matrix_and_adds_none():
    matrix = {"os": ["a", "b"], "tool": ["ruff check", "mypy"], "exclude": [{"os": "b", "tool": "mypy"}]}
    matrix["include"] = [{"tool": "mypy", "on": "src"}, {"os": "c", "tool": "flake8"}]
    files = files_of([{"name": "Step", "run": "${{ matrix.tool }} ${{ matrix.on }}"}], {"strategy": {"matrix": matrix}})
    assert [check.shown for check in failed(files, "ci (a, mypy)").checks] == ["mypy src"]
    assert [check.shown for check in failed(files, "ci (c, flake8)").checks] == ["flake8"]
    assert failed(files, "ci (b, mypy)").reason == failed(files, "ci (a, ruff check; evil)").reason == NOT_ON_BASE


def test_a_matrix_that_a_run_made_lends_no_value():
    steps = [{"name": "Step", "run": "ruff check ${{ matrix.dir }}"}, {"run": "mypy"}]
    files = files_of(steps, {"strategy": {"matrix": "${{ fromJSON(needs.a.outputs.b) }}"}})
    assert not failed(files, "ci (evil)").checks
    assert failed(files, "ci (evil)", "Run mypy").checks == (Check(("mypy",), "types"),)


def test_reusable_workflows_and_local_actions_pass_their_inputs_on():
    called = "on:\n workflow_call:\n  inputs:\n   dir: {default: x}\njobs:\n inner:\n  name: Lint\n  steps:\n"
    called += "  - uses: ./.github/actions/lint\n    with: {where: '${{ inputs.dir }}'}\n"
    action = "inputs:\n tool: {default: ruff check}\nruns:\n steps:\n - run: ${{ inputs.tool }} ${{ inputs.where }}\n"
    others = {".github/workflows/lint.yml": called, ".github/actions/lint/action.yml": action}
    files = files_of([], {"uses": "./.github/workflows/lint.yml", "with": {"dir": "pkg"}}, files=others)
    assert [check.shown for check in failed(files, "ci / Lint", "Run ./.github/actions/lint").checks] == [
        "ruff check pkg"
    ]


def test_the_failed_step_brings_the_jobs_other_quick_checks_and_what_it_installed():
    steps = [{"run": "pip install -U pip flake8-bugbear -r lint.txt --group style"}, {"name": "Step", "run": "flake8"}]
    steps += [{"name": "Step", "run": "mypy"}, {"run": "pytest"}, {"run": "pylint x", "continue-on-error": True}]
    steps += [{"run": "black --check .", "if": "github.event_name == 'push'"}]
    log = b"Successfully installed evil-1.0 flake8-7.1.0 flake8_bugbear-24.1.17\n + mypy==1.11.2\n + mypy==2;evil\n"
    step = failed(files_of(steps), namesakes=1, versions=of_log("ci", log).versions)
    assert ([check.shown for check in step.checks], step.runs_tests) == (["mypy", "flake8"], False)
    assert step.needs.tools == {"flake8==7.1.0", "mypy==1.11.2", "pylint"}
    assert (step.needs.packages, step.needs.files, step.needs.groups) == ({"flake8-bugbear"}, {"lint.txt"}, {"style"})


def test_tests_that_use_the_jobs_services_keep_the_projects_own_command():
    steps = [{"name": "Step", "run": "pytest -m unit"}]
    assert failed(files_of(steps)).tests == Check(("pytest", "-m", "unit"), "tests")
    with_database = failed(files_of(steps, {"services": {"db": {}}}))
    assert (with_database.runs_tests, with_database.tests) == (True, None)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("startsWith(matrix.py, 'PyPy') && '' || '--cov'", "--cov"),
        ("format('{0}-{{x}}', matrix['py'])", "3.12-{x}"),
        ("contains(fromJSON('[\"3.12\"]'), matrix.py) && !(matrix.absent)", True),
        ("matrix.py == 3.12 && 'it''s'", "it's"),
        ("github.ref == 'main' && false", False),
        ("secrets.A || 'b'", UNKNOWN),
        ("always() && (", UNKNOWN),
    ],
)
def test_expressions_are_evaluated_as_far_as_they_are_known(expression, value):
    assert evaluate(expression, {"matrix": {"py": "3.12"}, "github": Partial()}) == value


def test_a_workflow_with_a_bom_and_crlf_reads_the_same():
    text = "on: pull_request\njobs:\n ci:\n  steps:\n  - name: Step\n    run: |\n     cd a\n     ruff check\n"
    dressed = files_of([], files={CI: "\ufeff" + text.replace("\n", "\r\n")})
    assert failed(dressed).checks == (Check(("ruff", "check"), "lint", "a"),)


def test_no_file_however_malformed_raises_or_takes_long():
    pieces = [
        *"'\"(){}[]$`\\\n\t;|&<>#=:-*",
        " ",
        " ",
        "${{",
        "}}",
        "$(",
        "if ",
        "make lint",
        "tox -e ",
        "uv run ",
        "cd ",
    ]
    pieces += ["python -m ", "npm run ", "ruff check ", "nox -s types", "poe ", "export ", "npx ", "sh -c ", "\0"]
    chance, began = random.Random(1), time.process_time()

    def noise():
        return "".join(chance.choices(pieces, k=chance.randrange(12)))

    for _ in range(400):
        damaged = {
            name: text[: (at := chance.randrange(len(text)))] + noise() + text[at:] for name, text in PROJECT.items()
        }
        shape = chance.choice([noise(), [noise()], {noise(): [noise()]}, None, 1])
        steps = [{"name": "Step", "run": noise(), "env": shape, "if": shape}, shape, {"uses": noise(), "with": shape}]
        for job in jobs_of(files_of(steps, {"strategy": {"matrix": shape}, "defaults": shape}, files=damaged), CI):
            assert all(each.check.command for reading in read_steps(job) for each in reading.found)
    bomb = "a: &a [x, x]\n" + "".join(f"{'a' * n}a: &{'a' * n}a [*{'a' * n}, *{'a' * n}]\n" for n in range(1, 40))
    assert failed(files_of([], files={CI: f"{bomb}jobs: {{ci: {{env: *{'a' * 40}}}}}"})).reason == NOT_ON_BASE
    assert read("make lint", files={"Makefile": "A = $(A)$(A)$(A)\nlint:\n\tmake ship\nship:\n\tmake lint $(A)"}).found
    assert time.process_time() - began < 30


@pytest.mark.parametrize(
    ("step", "path", "settings"),
    [
        ("pixi run ci", "pixi.toml", '[tasks.ci]\ncmd = ["pytest", "-m", "not slow"]\n'),
        ("pixi run ci", "pixi.toml", """[tasks]\npytest = "pytest -x"\nci = "pytest -m 'not slow'"\n"""),
        ("tox -e py", "tox.ini", "[testenv]\ncommands =\n  pytest \\\n  pypy: --no-cov \\\n  py: -m 'not slow'\n"),
    ],
)
def test_a_tasks_command_is_read_as_its_runner_reads_it(step, path, settings):
    [found] = read(step, files={path: settings}).found
    assert found.check.command == ("pytest", "-m", "not slow")
