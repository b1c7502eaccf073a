"""Sends red branches the whole way, as pull requests on the loopback GitHub with a real `sargam serve` behind it.

For each: the App is installed and learns the base branch, CI runs and fails, and the bot answers. A fix is then
committed, by the suggestion button or by `/sargam apply`, and CI runs again on the new merge.
"""

import argparse
import json
import re
import shlex
import tempfile
import time
from pathlib import Path

from bench.cases import Case, real_cases
from examples.loopback.bot import Bot
from examples.loopback.hub import Hub
from examples.loopback.world import IDENTITY, Pull, Repository
from index.git import git, git_bytes
from worker.contract.request import Request
from worker.sandbox.sandbox import open_sandbox


def run_ci(pull: Pull, command: tuple[str, ...]) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        git(folder, "clone", "-q", str(pull.repository.path), ".")
        git(folder, "merge", "-q", "--no-edit", pull.head, env=IDENTITY)
        with open_sandbox(folder, Request()) as sandbox:
            process = sandbox.start((*command, "-q", "--tb=no"))
            process.wait(300)
            return process.output


def borrow_commits(repository: Repository, case: Case) -> tuple[str, str]:
    """The base and the head. Where the clone lacks some old files, and so cannot be served, they lose their history."""
    objects = git(case.clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
    (repository.path / "objects/info/alternates").write_text(objects + "\n")
    if "\n?" not in repository.git("rev-list", "--objects", "--missing=print", case.base, case.head):
        return case.base, case.head
    base = repository.git("commit-tree", f"{case.base}^{{tree}}", "-m", "Base")
    return base, repository.git("commit-tree", f"{case.head}^{{tree}}", "-p", base, "-m", "Branch")


def send(bot: Bot, case: Case, environment: Path, budget: float) -> str:
    """A row of the table."""
    repository = bot.hub.create(f"{case.id}/project")
    base, head = borrow_commits(repository, case)
    repository.git("update-ref", "refs/heads/main", base)
    test = shlex.join(["python", "-m", "pytest", *case.arguments])
    repository.commit({".github/sargam.toml": f"budget = {budget}\ntest = {json.dumps(test)}\n"})
    bot.hub.install(repository, contents="write")
    bot.settle(900)
    pull = repository.open_pull_at(head, case.id)
    if case.overlay:
        fix = case.fixed.partition(":")[0]
        pull.push({path: git_bytes(case.clone, "show", f"{fix}:{path}") for path in case.overlay})
    command = (str(environment / "bin/python"), "-m", "pytest", *case.arguments)
    before = run_ci(pull, command)
    began = time.monotonic()
    pull.fail_actions({"test": before})
    bot.settle(900)
    seconds = time.monotonic() - began
    [check] = pull.own_checks()
    posted, after, exact = "nothing", "-", "-"
    if pull.reviews:
        posted = "suggestion" if pull.suggestions() else "diff"
        if pull.suggestions():
            pull.apply_suggestions()
        else:
            pull.say("/sargam apply")
        bot.settle()
        after = run_ci(pull, command)
        exact = "yes" if repository.read(pull.head, case.path) == case.real_fix() else "no"
    endings = (re.sub(r" in [\d.]+s.*", "", text.strip().splitlines()[-1])[:50] for text in (before, after))
    return f"| {case.id} | {check['output']['title']} | {posted} | {seconds:.0f} | {' | '.join(endings)} | {exact} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, required=True, help="the real cases, as JSON lines")
    parser.add_argument("--clones", type=Path, required=True, help="a folder that holds the clones")
    parser.add_argument("--environment", type=Path, required=True, help="the cases' virtual environment")
    parser.add_argument("--model", default="none")
    parser.add_argument("--budget", type=float, default=30)
    parser.add_argument("--every", type=int, default=2, help="send every Nth red branch")
    parser.add_argument("only", nargs="*", help="send the cases with these ids instead")
    options = parser.parse_args()

    red = [case for case in real_cases(options.cases, options.clones) if case.kind == "red-pr"]
    environment = options.environment.absolute()
    print("| Case | Check | Posted | Seconds | CI before | CI after | The author's bytes |\n" + "|---" * 7 + "|")
    with (
        tempfile.TemporaryDirectory() as folder,
        Hub(Path(folder, "github")) as hub,
        Bot(hub, Path(folder, "home"), model=options.model, environment=environment) as bot,
    ):
        for case in [case for case in red if case.id in options.only] or red[:: options.every]:
            print(send(bot, case, environment, options.budget), flush=True)
        if hub.violations or '"level": "ERROR"' in bot.log:
            raise SystemExit("\n".join([*hub.violations, bot.log]))


if __name__ == "__main__":
    main()
