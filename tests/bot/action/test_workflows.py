"""The example workflows, step by step, from events that meet GitHub's schemas."""

import socket
import time

import pytest

from examples.loopback.hooks import Delivery
from examples.loopback.schemas import complete
from examples.loopback.world import STRANGER
from index.git import git
from tests.bot.action.runner import workflow
from tests.bot.jobs.shop import BASE, GUILTY_LINE, RED, TOTAL_TEST, answers, assert_suggests

SEES_NO_TOKEN = """
import os, socket

def test_the_service_answers_and_no_token_is_here():
    socket.create_connection(("127.0.0.1", int(os.environ["SERVICE_PORT"]))).close()
    assert "ghs_" not in repr(os.environ)
"""


def last_event(project):
    return project.hub.hooks.held[-1]


def pushed(project, files, **how):
    pull = project.open_pull({}, **how)
    pull.push(files)
    return pull, last_event(project)


def results(jobs):
    return {name: job.result for name, job in jobs.items()}


def test_a_branch_is_repaired_with_its_services_and_caches_and_another_job_posts(project, runner):
    project.commit({"shop.py": BASE.replace("5", "6")})
    project.commit({"shop.py": BASE})
    flow = workflow("tests.yml")
    push = Delivery("push", complete("WebhookPush", {"ref": "refs/heads/main", "repository": project.facts()}))
    jobs = runner.run(flow, push)
    assert results(jobs) == {"test": "success", "suggest": "skipped", "learn": "success"}, jobs["learn"].log
    assert "Commits read: 3." in jobs["learn"].summary

    pull, event = pushed(project, RED | {"test_service.py": SEES_NO_TOKEN})
    project.commit({"shop.py": '"""The base has moved on."""\n' + BASE})
    with socket.create_server(("127.0.0.1", 0)) as service:
        runner.variables["SERVICE_PORT"] = port = str(service.getsockname()[1])
        runner.services, runner.inputs["env"] = {"database": {"id": "c0ffee", "ports": {"5432": port}}}, "SERVICE_PORT"
        jobs = runner.run(flow, event, pull)
    assert results(jobs) == {"test": "failure", "suggest": "success", "learn": "skipped"}, jobs["suggest"].log
    assert "+    return price + POSTAGE" in jobs["test"].summary, jobs["test"].log
    assert "10 tests ran" in pull.reviews[0]["body"] and "with or without" not in pull.reviews[0]["body"]
    assert "write" not in project.hub.tokens[jobs["test"].context["github"]["token"]].permissions.values()
    assert not list(jobs["suggest"].workspace.iterdir())
    assert len(runner.caches) == 2
    assert not [
        path
        for cache in runner.caches.values()
        for path in cache.rglob("*")
        if path.is_file() and b"ghs_7" in path.read_bytes()
    ]
    assert_suggests(pull)


def test_a_forks_fix_is_posted_by_the_second_workflow_and_not_as_tested(project, runner):
    pull, event = pushed(project, RED, fork=True, author=STRANGER)
    jobs = runner.run(workflow("tests.yml"), event, pull)
    assert (results(jobs)["suggest"], pull.reviews) == ("skipped", [])
    pull.end_run(runner.run_id)
    jobs = runner.run(workflow("forks.yml"), last_event(project))
    assert results(jobs) == {"suggest": "success"}, jobs["suggest"].log
    assert "has not verified" in pull.reviews[0]["body"] and "Tested" not in pull.reviews[0]["body"]
    assert_suggests(pull)


def test_a_writers_command_runs_a_forks_code_only_in_the_sandbox(project, runner, tmp_path):
    mark = tmp_path / "escaped"
    files = {"conftest.py": f"import os\nos.system('touch {mark}')\n"}
    pull = project.open_pull(RED | files, fork=True, author=STRANGER)
    pull.say(f"Thanks!\n\n/sargam fix shop.py:{GUILTY_LINE} add the postage")
    jobs = runner.run(workflow("command.yml"), last_event(project))
    assert results(jobs) == {"repair": "success", "answer": "success"}, [job.log for job in jobs.values()]
    assert "Tested with" in pull.reviews[0]["body"] and "suggests a fix" in answers(pull)[0]
    assert git(jobs["repair"].workspace, "rev-parse", "HEAD") == project.git("rev-parse", "main")
    assert (mark.exists(), runner.caches) == (False, {})
    assert_suggests(pull)


def test_one_step_can_repair_and_post_in_a_monorepo_whose_checkout_kept_its_token(project, runner):
    flow = workflow("tests.yml")
    test = flow["jobs"]["test"] | {"permissions": {"contents": "read", "pull-requests": "write"}}
    del test["steps"][0]["with"]
    runner.inputs |= {"post": "true", "folder": "api", "test": "python -m pytest -k 'total or other'"}
    files = {"api/rates.py": RED["shop.py"], "api/test_total.py": TOTAL_TEST.replace("shop", "rates")}
    pull, event = pushed(project, files)
    jobs = runner.run(flow | {"jobs": {"test": test}}, event, pull)
    assert "-k 'total or other'" in pull.reviews[0]["body"], jobs["test"].log
    assert_suggests(pull, path="api/rates.py")


def only_the_action(runner, project):
    flow = workflow("command.yml")
    flow["jobs"] = {"repair": flow["jobs"]["repair"] | {"steps": flow["jobs"]["repair"]["steps"][-1:]}}
    project.open_pull(RED).say("/sargam fix", STRANGER)
    return runner.run(flow, last_event(project))["repair"]


@pytest.mark.parametrize(("machine", "changed"), [("github-hosted", True), ("self-hosted", False)])
def test_user_namespaces_are_allowed_only_on_a_throw_away_runner(project, runner, tmp_path, machine, changed):
    runner.variables["RUNNER_ENVIRONMENT"] = machine
    runner.program("bwrap", "exit 1")
    runner.program("sudo", f'echo "$@" > {tmp_path}/asked')
    runner.program("timeout", "true")
    only_the_action(runner, project)
    assert (tmp_path / "asked").exists() == changed


@pytest.mark.parametrize("own", ["", "/job/lib", "/job/lib:/other"])
def test_python_finds_its_library_wherever_the_runner_keeps_its_tools(project, runner, tmp_path, own):
    runner.program("python", 'echo "libraries: $LD_LIBRARY_PATH"; exit 1')
    runner.installed, runner.python = False, str(tmp_path / "bin/python")
    runner.variables["LD_LIBRARY_PATH"] = own
    assert only_the_action(runner, project).log == f"libraries: {own}{':' * bool(own)}{tmp_path}/lib\n"


def test_the_time_limit_ends_a_step_that_hangs(project, runner, tmp_path):
    """The clock jumps to a second before the limit, and the installer never returns."""
    runner.program(
        "date", f"[ -e {tmp_path}/began ] && /bin/date -d '59 seconds' +%s || /bin/date +%s; touch {tmp_path}/began"
    )
    runner.program("python", "sleep 60")
    runner.installed, runner.python = False, str(tmp_path / "bin/python")
    runner.inputs["timeout-minutes"] = "1"
    began = time.monotonic()
    job = only_the_action(runner, project)
    assert (job.result, job.summary) == ("failure", "Sargam was stopped at its limit of 1 min.\n")
    assert time.monotonic() - began < 30


@pytest.mark.parametrize(
    ("inputs", "variables", "message"),
    [
        ({"timeout-minutes": "a[$(id)]"}, {}, "whole number"),
        ({}, {"RUNNER_OS": "macOS"}, "needs Linux"),
        ({"budget": "soon"}, {}, "the input `budget`"),
    ],
)
def test_a_bad_input_or_runner_is_named_in_one_line(project, runner, inputs, variables, message):
    runner.inputs |= inputs
    runner.variables |= variables
    job = only_the_action(runner, project)
    assert (job.result, job.log.count("\n")) == ("failure", 1) and message in job.log
