"""Kills `sargam ingest` at random points, reruns it, and compares the database with a clean run's."""

import argparse
import os
import random
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from bench.corpus.ingest import measure, sargam


def dump(home: str) -> list[list[tuple]]:
    """Every column of every table of the corpus, but for the random name of the folder of vectors."""
    queries = ("id, installation, name, private, serial, tip FROM repositories", "* FROM commits", "* FROM patches")
    with closing(sqlite3.connect(Path(home, "sargam.db"))) as database:
        return [database.execute(f"SELECT {query} ORDER BY 1, 2").fetchall() for query in queries]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--trials", type=int, default=5)
    options = parser.parse_args()
    command, draw = sargam("ingest", options.clone), random.Random(0)
    with tempfile.TemporaryDirectory() as home:
        seconds = measure(command, home)[0]
        expected = dump(home)
    kills = same = 0
    for _ in range(options.trials):
        with tempfile.TemporaryDirectory() as home:
            environment = {**os.environ, "SARGAM_HOME": home, "TMPDIR": home}
            for limit in (*(draw.uniform(0.1, 0.7) * seconds for _ in range(4)), None):
                try:
                    subprocess.run(command, env=environment, timeout=limit, check=True, stdout=subprocess.DEVNULL)
                except subprocess.TimeoutExpired:
                    kills += 1
            same += dump(home) == expected
    print(f"{same} of {options.trials} databases equal the clean run's, after {kills} kills")


if __name__ == "__main__":
    main()
