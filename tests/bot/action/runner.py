"""Runs the example workflows and `action.yml` as GitHub's runner would, against the loopback GitHub.

Shell steps run for real. GitHub's own actions have stand-ins, as do the installers, since Sargam and pytest are here.
"""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path

import yaml

from examples.loopback.world import new_id
from index.git import git

ROOT = Path(__file__).parents[3]
WORKFLOW = ".github/workflows/ci.yml"
TOKEN = re.compile(r"'[^']*'|&&|\|\||[\w-]+\(|[\w.-]+")


def evaluate(expression, context, failed=False):
    def translate(token):
        if token.startswith("'") or token.endswith("("):
            return token
        return {"&&": "and", "||": "or"}.get(token) or f"read({token!r})"

    functions = {
        "read": lambda path: reduce(lambda value, key: (value or {}).get(key, ""), path.split("."), context),
        "always": lambda: True,
        "failure": lambda: failed,
        "contains": lambda text, part: part.lower() in text.lower(),
        "toJSON": lambda value: json.dumps(value or None),
    }
    return eval(f"({TOKEN.sub(lambda found: translate(found[0]), expression)})", functions)


def expanded(values, context):
    def expand(text):
        return re.sub(r"\$\{\{(.*?)\}\}", lambda found: str(evaluate(found[1], context)), str(text))

    return {name: expand(text) for name, text in values.items()}


def is_due(step, context, failed):
    condition = step.get("if", "'always'")
    return (not failed or re.search(r"always\(|failure\(", condition)) and evaluate(condition, context, failed)


def workflow(name):
    return yaml.safe_load((ROOT / "examples/workflows" / name).read_text())


@dataclass
class Job:
    folder: Path
    context: dict
    variables: dict
    result: str = "skipped"
    log: str = ""

    @property
    def summary(self):
        return (self.folder / "summary").read_text()

    @property
    def workspace(self):
        return self.folder / "workspace"


@dataclass
class Runner:
    repository: object
    folder: Path
    inputs: dict = field(default_factory=lambda: {"model": "none"})
    """Added to each step that uses the Action."""
    services: dict = field(default_factory=dict)
    variables: dict = field(default_factory=dict)
    installed: bool = True
    environment: Path = Path(sys.prefix)
    """Where Sargam is installed already."""
    python: str = sys.executable
    caches: dict = field(default_factory=dict)

    def program(self, name, script):
        """Puts a stand-in on the jobs' PATH."""
        (self.folder / "bin").mkdir(parents=True, exist_ok=True)
        (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def run(self, flow, delivery, pull=None):
        """`pull` is for a pull_request event, which runs on its merge. Returns the jobs by name."""
        assert delivery.event in flow[True], "YAML reads the key `on` as true"
        self.program("pip", "true")
        self.run_id, repository, jobs = new_id(), self.repository, {}
        sha = repository.git("rev-parse", "main")
        if pull:
            tree = repository.git("merge-tree", "--write-tree", sha, pull.head)
            sha = repository.git("commit-tree", tree, "-p", sha, "-p", pull.head, "-m", "Merge")
            repository.git("update-ref", f"refs/pull/{pull.number}/merge", sha)
        github = {"event": delivery.payload, "event_name": delivery.event, "sha": sha, "repository": repository.name}
        for name, definition in flow["jobs"].items():
            granted = definition.get("permissions", flow["permissions"]) | {"metadata": "read"}
            granted = {key.replace("-", "_"): "read" if pull and pull.fork else level for key, level in granted.items()}
            token = repository.hub.issue_token(repository.installation, [repository.id], granted)
            job = jobs[name] = self._new_job(github | {"token": token, "server_url": repository.hub.url})
            job.variables |= {
                "GITHUB_JOB": name,
                "GITHUB_WORKFLOW_REF": f"{repository.name}/{WORKFLOW}@refs/heads/main",
            }
            needs = {other: {"result": jobs[other].result} for other in jobs if other == definition.get("needs")}
            if is_due(definition, job.context | {"needs": needs}, {"result": "failure"} in needs.values()):
                job.result = "success" if self._steps(job, definition["steps"], job.context) else "failure"
        return jobs

    def _new_job(self, github):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        (folder / "workspace").mkdir()
        (folder / "temp/sargam").mkdir(parents=True)
        (folder / "event.json").write_text(json.dumps(github["event"]))
        for kind in ("lean", "whole") if self.installed else ():
            (folder / "temp/sargam" / kind).symlink_to(self.environment)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SARGAM_", "PYTEST_"))}
        variables = {
            "PATH": f"{self.folder}/bin:{sys.prefix}/bin:/usr/bin:/bin",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": f"{folder}/temp",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_EVENT_NAME": github["event_name"],
            "GITHUB_EVENT_PATH": f"{folder}/event.json",
            "GITHUB_OUTPUT": f"{folder}/output",
            "GITHUB_RUN_ID": str(self.run_id),
            "GITHUB_STEP_SUMMARY": f"{folder}/summary",
            "GITHUB_WORKSPACE": f"{folder}/workspace",
        }
        context = {"github": github, "runner": {"temp": f"{folder}/temp"}, "job": {"services": self.services}}
        return Job(folder, context, inherited | variables | self.variables)

    def _steps(self, job, steps, context):
        context, failed = context | {"steps": {}}, False
        for step in (step for step in steps if is_due(step, context, failed)):
            passed, outputs = self._step(job, step, context)
            context["steps"][step.get("id")] = {"outcome": "success" if passed else "failure", "outputs": outputs}
            failed |= not passed
        return not failed

    def _step(self, job, step, context):
        given = expanded(step.get("with", {}), context)
        match step.get("uses", "").partition("@")[0]:
            case "":
                (job.folder / "output").write_text("")
                variables = job.variables | expanded(step.get("env", {}), context)
                streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
                done = subprocess.run(["bash", "-e", "-c", step["run"]], cwd=job.workspace, env=variables, **streams)
                job.log += done.stdout
                lines = (job.folder / "output").read_text().splitlines()
                return done.returncode == 0, dict(line.split("=", 1) for line in lines)
            case "your-org/sargam":
                action = yaml.safe_load((ROOT / "action.yml").read_text())
                inputs = {name: each.get("default", "") for name, each in action["inputs"].items()}
                assert inputs.keys() >= (given | self.inputs).keys()
                return self._steps(job, action["runs"]["steps"], context | {"inputs": inputs | given | self.inputs}), {}
            case "actions/checkout":
                self._check_out(job, given.get("persist-credentials") != "False")
            case "actions/setup-python":
                return True, {"python-path": self.python}
            case "actions/upload-artifact":
                files = {path.name: path.read_bytes() for path in Path(given["path"]).iterdir()}
                self.repository.upload(self.run_id, given["name"], files)
            case "actions/cache/save":
                self.caches[given["key"]] = shutil.copytree(given["path"], self.folder / f"cache-{new_id()}")
            case "actions/cache/restore":
                if keys := [key for key in self.caches if key.startswith(given.get("restore-keys", given["key"]))]:
                    shutil.copytree(self.caches[keys[-1]], given["path"])
                    return True, {"cache-hit": str(keys[-1] == given["key"]).lower()}
            case unknown:
                raise AssertionError(f"there is no stand-in for {unknown}")
        return True, {}

    def _check_out(self, job, persist):
        github = job.context["github"]
        credentials = base64.b64encode(f"x-access-token:{github['token']}".encode()).decode()
        header = (f"http.{github['server_url']}/.extraheader", f"AUTHORIZATION: basic {credentials}")
        git(job.workspace, "init", "-q")
        git(job.workspace, "config", *header)
        git(
            job.workspace,
            "fetch",
            "-q",
            "--depth=1",
            f"{github['server_url']}/{github['repository']}.git",
            github["sha"],
        )
        git(job.workspace, "checkout", "-q", github["sha"])
        if not persist:
            git(job.workspace, "config", "--unset", header[0])
