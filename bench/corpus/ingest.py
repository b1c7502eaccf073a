"""Times a full `sargam ingest`, embedding included, against PyDriller reading the same commits' diffs."""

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


def ingest_command(clone: Path) -> list[str]:
    return [sys.executable, "-c", "import sargam; sargam.main()", "ingest", str(clone)]


def measure(command: list[str], home: str, stdin: str = "") -> tuple[float, float, float]:
    """Wall seconds, processor seconds with those of its children, and the largest process's peak in MB."""
    started = time.monotonic()
    process = subprocess.Popen(command, stdin=subprocess.PIPE, text=True, env={**os.environ, "SARGAM_HOME": home})
    process.stdin.write(stdin)
    process.stdin.close()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise SystemExit(f"{command[-1]} failed")
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--every", type=int, default=1, help="give PyDriller every Nth commit, and scale its time")
    options = parser.parse_args()
    print(f"Load average: {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as home:
        # PyDriller writes to the repository's configuration.
        copy = Path(home, "clone")
        git(Path(), "clone", "-q", "--bare", "--shared", "--single-branch", str(options.clone), str(copy))
        commits = list(list_commits(copy, "HEAD"))
        wall, processor, peak = measure(ingest_command(copy), home)
        print(
            f"Sargam     {wall:6.1f} s wall  {processor:6.1f} s processor  {peak:.0f} MB",
            flush=True,
        )
        sample = commits[:: options.every]
        theirs = measure([sys.executable, "-c", PYDRILLER, str(copy)], home, "\n".join(sample))
        slow_wall, slow_processor = (seconds * len(commits) / len(sample) for seconds in theirs[:2])
        print(f"PyDriller  {slow_wall:6.1f} s wall  {slow_processor:6.1f} s processor")
        print(f"Ratio      {slow_wall / wall:6.1f} x wall  {slow_processor / processor:6.1f} x processor")


if __name__ == "__main__":
    main()
