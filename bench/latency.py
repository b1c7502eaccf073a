"""Times `sargam --help`, and what a warm App adds to a repair between GitHub's webhook and its posted review."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from sqlalchemy import create_engine, select

from bot.store.tables import Run
from examples.loopback.bot import SARGAM, Bot
from examples.loopback.hub import Hub
from index.git import git

SETTINGS = 'test = "python -m pytest -c latency/pytest.ini --noconftest latency"\n'
TEST = "from rates import total\n\n\ndef test_total():\n    assert [total(n) for n in range(9)] == list(range(5, 14))\n"
LOG = "FAILED latency/test_rates.py::test_total - NameError\n1 failed in 0.02s"


def help_seconds() -> float:
    began = time.monotonic()
    subprocess.run([SARGAM, "--help"], stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - began


def row(bot: Bot, clone: Path | None, number: int, rounds: int) -> str:
    """The repository has the clone's latest files, as one commit. Its base moves on, so each fix must be carried."""
    repository = bot.hub.create(f"team{number}/project")
    if clone:
        objects = git(clone, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (repository.path / "objects/info/alternates").write_text(objects + "\n")
        tree = git(clone, "rev-parse", "HEAD^{tree}")
        repository.git("update-ref", "refs/heads/main", repository.git("commit-tree", tree, "-m", "Start"))
    repository.commit({".github/sargam.toml": SETTINGS, "latency/pytest.ini": ""})
    bot.hub.install(repository)
    bot.settle(900)
    beyond, requests, engine = [], [], create_engine(bot.database_url)
    for turn in range(1 + rounds):
        broken = f"POSTAGE = 5\n\n\ndef total(price):\n    return price + POSTGAE  # {turn}\n"
        pull = repository.open_pull({"latency/rates.py": broken, "latency/test_rates.py": TEST})
        repository.commit({"latency/notes.txt": str(turn)})
        bot.hub.hooks.held = held = []
        pull.fail_actions({"test": LOG})
        bot.hub.hooks.held = None
        asked, began = len(bot.hub.requests), time.monotonic()
        bot.hub.hooks.deliver(held[-1])
        bot.wait_for(lambda pull=pull: pull.reviews)
        seconds = time.monotonic() - began
        requests.append(len(bot.hub.requests) - asked)
        bot.settle()
        with engine.connect() as connection:
            details = connection.scalar(select(Run.details).filter_by(repository=repository.id, number=pull.number))
        beyond.append(seconds - details["stats"]["seconds"])
    files = len(repository.git("ls-tree", "-r", "--name-only", "main").splitlines())
    warm = beyond[1:]
    return f"| {files:,} | {median(warm):.2f} | {max(warm):.2f} | {median(requests[1:]):.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="*", type=Path, help="repositories whose files to add, one row each")
    parser.add_argument("--rounds", type=int, default=5, help="pull requests to time, after one that warms up")
    options = parser.parse_args()
    print(f"sargam --help: {median(help_seconds() for _ in range(15)):.3f} s\n")
    print("| Files | Median seconds beyond the repair | Slowest | Requests to GitHub |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name, Hub(Path(name, "github")) as hub, Bot(hub, Path(name, "home")) as bot:
        for number, clone in enumerate(options.clones or [None]):
            print(row(bot, clone, number, options.rounds), flush=True)


if __name__ == "__main__":
    main()
