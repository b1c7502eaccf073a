"""The `sargam` command's entry point."""

import os
import sys

lazy from bot.cli.app import run


def main() -> None:
    # The caller's PYTHONPATH is meant for their tests. It may hold a `worker`, an `index` or a broken `rich`,
    # none of which may stand in for ours. Being lazy, our own import comes after this.
    theirs = {os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
    ours = os.path.dirname(os.path.abspath(__file__))
    if "PYTHONPATH" in os.environ:
        sys.path[:] = [entry for entry in sys.path if entry == ours or os.path.abspath(entry) not in theirs]

    run()
