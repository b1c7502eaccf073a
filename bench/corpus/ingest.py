"""Times a full `sargam ingest`, embedding included, against PyDriller reading the same commits' diffs.

Then times the other commands on that corpus, and what a repair spends on history, each from a cold process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from index.git import git
from index.history import list_commits

PYDRILLER = """
import sys, pydriller
repository = pydriller.Git(sys.argv[1])
for sha in sys.stdin.read().split():
    commit = repository.get_commit(sha)
    commit.msg, [file.diff_parsed for file in commit.modified_files]
"""
REPAIR = """
import sys, time
from pathlib import Path
marks = [time.process_time()]
from index.adapt import Scope
from index.corpus import Corpus
clone, home = map(Path, sys.argv[1:])
history = Corpus.open(f"sqlite:///{home}/sargam.db", home).history_of_clone(clone)
steps = lambda: history.learn(clone, newest=2000), history.prepare, lambda: history.adapt("if low < high:", Scope())
for step in (*steps, lambda: None):
    marks.append(time.process_time())
    step()
names = "open", "learn", "prepare", "adapt"
print(*(f"{name} {end - start:.2f}" for name, start, end in zip(names, marks, marks[1:])), file=sys.stderr, flush=True)
"""


def sargam(*arguments: object) -> list[str]:
    return [sys.executable, "-c", "import sargam; sargam.main()", *map(str, arguments)]


def measure(
    command: list[str], home: str, stdin: str = "", output: int | None = subprocess.DEVNULL
) -> tuple[float, float, float]:
    """Wall seconds, processor seconds with those of its children, and the largest process's peak in MB."""
    started = time.monotonic()
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=output, text=True, env={**os.environ, "SARGAM_HOME": home}
    )
    process.stdin.write(stdin)
    process.stdin.close()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise SystemExit(f"{command[-1]} failed")
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def show(label: str, wall: float, processor: float, peak: float) -> None:
    print(f"{label:<32}{wall:7.2f} s wall {processor:7.2f} s processor {peak:5.0f} MB", flush=True)


def other_commands(clone: Path, home: str) -> None:
    show("ingest, nothing new", *measure(sargam("ingest", clone), home))
    for label, text in (("code", "if value is None:"), ("words", "fix printing of matrices")):
        show(f"search by {label}, median of 3", *sorted(measure(sargam("search", text), home) for _ in range(3))[1])
    show("corpus", *measure(sargam("corpus"), home))
    with tempfile.TemporaryDirectory() as empty:
        for label, folder in (("an empty home", empty), ("the ingest", home)):
            for which in ("first", "next"):
                command = [sys.executable, "-c", REPAIR, str(clone), folder]
                show(f"{which} repair, {label}", *measure(command, folder))
    show("forget", *measure(sargam("forget", clone), home))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--every", type=int, default=1, help="give PyDriller every Nth commit, and scale its time")
    parser.add_argument("--share", type=float, default=1, help="use only this share of the history, the oldest")
    options = parser.parse_args()
    print(f"Load average: {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as home:
        # PyDriller writes to the repository's configuration.
        copy = Path(home, "clone")
        git(Path(), "clone", "-q", "--bare", "--shared", "--single-branch", str(options.clone), str(copy))
        commits = list(list_commits(copy, "HEAD"))
        if options.share < 1:
            git(copy, "update-ref", "HEAD", commits[int(len(commits) * (1 - options.share))])
            commits = list(list_commits(copy, "HEAD"))
        wall, processor, peak = measure(sargam("ingest", copy), home, output=None)
        show("ingest", wall, processor, peak)
        sample = commits[:: options.every]
        theirs = measure([sys.executable, "-c", PYDRILLER, str(copy)], home, "\n".join(sample))
        slow_wall, slow_processor = (seconds * len(commits) / len(sample) for seconds in theirs[:2])
        show("PyDriller", slow_wall, slow_processor, theirs[2])
        print(f"Ratio: {slow_wall / wall:.1f} by wall, {slow_processor / processor:.1f} by processor", flush=True)
        other_commands(copy, home)


if __name__ == "__main__":
    main()
