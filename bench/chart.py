"""Draws how many cases have a correct fix by each second, from the saved results of `bench.repairs`."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from matplotlib import pyplot

from bench.repairs import is_correct

_NAMES = {"quixbugs": "QuixBugs", "red-pr": "Real red branches", "new-test": "Real bugs with a new test"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("results", nargs="+", type=Path)
    options, kinds = parser.parse_args(), defaultdict(list)
    for path in (path for folder in options.results for path in folder.glob("*.json")):
        kinds[(row := json.loads(path.read_text()))["kind"]].append(row)
    figure, axes = pyplot.subplots(figsize=(7, 3.2), layout="constrained")
    for kind, name in _NAMES.items():
        seconds = sorted(row["wall"] for row in kinds[kind] if "passing" in row and is_correct(row))
        shares = [100 * count / len(kinds[kind]) for count in (*range(len(seconds) + 1), len(seconds))]
        axes.step([0, *seconds, 60], shares, where="post", label=f"{name} ({len(kinds[kind])})")
    axes.set(xlabel="Seconds from a cold command", ylabel="Cases with a correct fix, %", xlim=(0, 60), ylim=(0, 100))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    figure.savefig(options.picture, dpi=110)


if __name__ == "__main__":
    main()
