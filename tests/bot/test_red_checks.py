"""A red formatter and a red linter, with no settings, through the terminal, the Action and the App."""

import yaml

from tests.bot.action.conftest import project, runner  # noqa: F401
from tests.bot.action.runner import WORKFLOW, workflow
from tests.bot.jobs.shop import assert_suggests, check_text
from tests.projects import fix
from tests.repositories import commit

UNTIDY, TIDY = "import os\nRATE=2\n", "RATE = 2\n"
FORMAT, LINT = "ruff format --check rates.py", "ruff check --select F401 rates.py"
STEPS = {"format": FORMAT, "lint": LINT, "ship": "twine upload dist/*"}
CI = yaml.safe_dump({"on": "pull_request", "jobs": {job: {"steps": [{"run": run}]} for job, run in STEPS.items()}})


def fail(bot, pull, *jobs):
    pull.fail_actions(dict.fromkeys(jobs, "Failed"), steps={job: f"Run {STEPS[job]}" for job in jobs})
    bot.settle()


def test_the_terminal_runs_the_workflows_quick_checks_beside_passing_tests(tmp_path):
    commit(tmp_path, {WORKFLOW: CI, "rates.py": UNTIDY, "test_rates.py": "def test_rates():\n    pass\n"})
    assert fix("--", "pytest", cwd=tmp_path)[1]["outcome"] == "passing"
    status, report = fix("--apply", cwd=tmp_path)
    assert (status, report["failing"], report["fixes"][0]["stage"]) == (0, [FORMAT, LINT], "tool")
    assert (tmp_path / "rates.py").read_text() == TIDY and report["fixes"][0]["tests_run"] == 1


def test_the_action_mends_its_own_jobs_checks(project, runner):  # noqa: F811
    flow = workflow("tests.yml")
    flow["jobs"]["test"]["steps"][-2:-2] = [{"run": FORMAT}, {"run": LINT}]
    project.commit({WORKFLOW: yaml.safe_dump(flow)})
    pull = project.open_pull({})
    pull.push({"rates.py": UNTIDY})
    jobs = runner.run(flow, project.hub.hooks.held[-1], pull)
    assert "turns 2 checks from red to green" in jobs["test"].summary, jobs["test"].log + jobs["test"].summary
    assert_suggests(pull, TIDY, "rates.py")


def test_the_app_commits_a_tools_fix_unasked_and_not_again_once_it_is_reverted(bot, shop):
    bot.hub.granted[shop.installation]["contents"] = "write"
    shop.commit({WORKFLOW: CI, ".github/sargam.toml": "commit-tool-fixes = true\n"})
    pull = shop.open_pull({"rates.py": UNTIDY})
    fail(bot, pull, "format", "lint")
    assert (len(pull.commits()), shop.read(pull.head, "rates.py").decode()) == (2, TIDY), check_text(pull)
    pull.push({"rates.py": UNTIDY})
    fail(bot, pull, "format", "lint")
    assert len(pull.commits()) == 3 and "rejected before" in check_text(pull)


def test_the_app_names_a_step_that_deploys_and_leaves_it_alone(bot, shop):
    shop.commit({WORKFLOW: CI})
    pull = shop.open_pull({"rates.py": UNTIDY})
    fail(bot, pull, "ship")
    assert not pull.reviews and "it deploys, publishes or uploads" in check_text(pull)
