"""`make demo`: the real bot repairs a red pull request on a loopback GitHub. No account is needed."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.markdown import Markdown
from rich.panel import Panel
from rich.syntax import Syntax

from bot.download import download_model
from examples.loopback.bot import SARGAM, Bot
from examples.loopback.hub import Hub
from examples.loopback.world import Pull, Repository, suggestion_in
from index.git import git

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

PAGES = '''\
def page_count(rows, size):
    """How many pages it takes to show the rows."""
    return len(rows) // size
'''
PAGE_TESTS = """\
from shop.pages import page_count


def test_a_part_page_counts():
    assert page_count(range(21), 10) == 3
"""
BOXES = '''\
import os


def box_count(items,capacity):
    """How many boxes it takes to ship the items."""
    return len(items) // capacity
'''
CHECKS = {"format": "ruff format --check .", "lint": "ruff check .", "test": "python -m pytest -q"}
WORKFLOW = "on: pull_request\njobs:\n" + "".join(
    f"  {job}:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: actions/checkout@v6\n      - run: {command}\n"
    for job, command in CHECKS.items()
)
BOX_TESTS = """\
from shop.boxes import box_count


def test_full_boxes():
    assert box_count(["mug"] * 12, 6) == 2


def test_one_left_over():
    assert box_count(["mug"] * 13, 6) == 3


def test_a_single_item():
    assert box_count(["mug"], 4) == 1


def test_an_empty_order_needs_none():
    assert box_count([], 6) == 0
"""

console = Console(highlight=False, width=min(Console().width, 100))


def main() -> int:
    model = os.environ.get("SARGAM_MODEL") or MODEL
    download_model(model)
    with tempfile.TemporaryDirectory(prefix="sargam-demo-") as name, Hub(Path(name, "github")) as hub:
        folder, shop = Path(name), _shop_with_history(hub)
        console.print(f"[bold]1.[/] A GitHub on {hub.url} holds acme/shop.")
        console.print(f"   Starting `sargam serve`, with the model {model}.", markup=False)
        with Bot(hub, folder / "home", model=model) as bot:
            hub.install(shop)
            hub.granted[shop.installation]["contents"] = "write"
            bot.settle()
            console.print("[bold]2.[/] The App is installed, and has learned from the merged pull requests.")
            pull = shop.open_pull({"shop/boxes.py": BOXES, "tests/test_boxes.py": BOX_TESTS}, "Count boxes")
            console.print(f"[bold]3.[/] Pull request {pull.number} adds this, and CI goes red:")
            console.print(Syntax(BOXES.strip(), "python", background_color="default", padding=(1, 3)))
            failed = _run_ci(pull, folder / "ci-1")
            began = time.monotonic()
            pull.fail_actions(failed, steps={job: f"Run {CHECKS[job]}" for job in failed})
            with console.status("Sargam is repairing it"):
                bot.settle()
            if not pull.suggestions():
                console.print("Sargam posted no suggestion.", bot.run("runs"), bot.log, markup=False)
                return 1
            console.print(f"\n[bold]4.[/] {time.monotonic() - began:.0f} s later, Sargam has posted this review:")
            _show_review(pull)
            pull.click("Apply fix")
            bot.settle()
            console.print("[bold]5.[/] One click on [bold]Apply fix[/] commits it, and CI runs again:")
            still_red = _run_ci(pull, folder / "ci-2")
            if "--dashboard" in sys.argv:
                print(f"\nThe dashboard has this run's story: {bot.dashboard_link()}")
                input("Press Enter to end the demo. ")
    console.print("\nTo try it on a repository of your own that has a failing check:\n")
    console.print(f"    {SARGAM} fix path/to/repository\n", style="bold", markup=False, soft_wrap=True)
    return len(still_red)


def _shop_with_history(hub: Hub) -> Repository:
    shop = hub.create("acme/shop")
    shop.commit({"shop/__init__.py": "", "shop/pages.py": PAGES, ".github/workflows/ci.yml": WORKFLOW}, "Open the shop")
    fixed = PAGES.replace("len(rows) //", "(len(rows) + size - 1) //")
    shop.open_pull({"shop/pages.py": fixed, "tests/test_pages.py": PAGE_TESTS}, "Fix the missing last page").merge()
    return shop


def _run_ci(pull: Pull, folder: Path) -> dict[str, str | None]:
    """The logs of the jobs that fail."""
    git(folder.parent, "clone", "-q", "--branch", pull.branch, str(pull.repository.path), str(folder))
    failed = {}
    for job, command in CHECKS.items():
        program, *words = command.split()
        done = subprocess.run(
            [Path(sys.executable).with_name(program), *words], cwd=folder, capture_output=True, text=True
        )
        console.print(f"   [red]✗ {job}" if done.returncode else f"   [green]✓ {job}")
        failed |= {job: f"##[group]Run {command}\n##[endgroup]\n{done.stdout}"} if done.returncode else {}
    return failed


def _show_review(pull: Pull) -> None:
    console.print(Panel(Markdown(pull.reviews[0]["body"]), title="sargam (bot) reviewed", title_align="left"))
    for comment in pull.suggestions():
        lines = pull.repository.read(pull.head, comment["path"]).decode().splitlines()
        old = lines[(comment["start_line"] or comment["line"]) - 1 : comment["line"]]
        diff = [f"-{line}" for line in old] + [f"+{line}" for line in suggestion_in(comment["body"]).splitlines()]
        title = f"Suggested change to {comment['path']}:{comment['line']}"
        console.print(
            Panel(Syntax("\n".join(diff), "diff", background_color="default"), title=title, title_align="left")
        )


if __name__ == "__main__":
    sys.exit(main())
