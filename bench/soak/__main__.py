"""Runs a real installation under load, under faults and for long. Any loss, repeat or leak ends it with an error."""

import argparse
import json
import shutil
import tempfile
from functools import partial
from pathlib import Path

from bench.soak.faults import faults
from bench.soak.installation import Installation
from bench.soak.load import load
from bench.soak.wear import wear

_WORKERS = {"sqlite": 0, "postgresql": 3}
_PARTS = ["load-sqlite", "load-postgresql", "faults-sqlite", "faults-postgresql", "wear-sqlite"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.soak", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--scale", type=float, default=1, help="the share of each part to run")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    scale, seed, late = options.scale, options.seed, False
    trials = {
        "load": (partial(load, deliveries=int(10_000 * scale), rate=200, seed=seed), {}),
        "faults": (partial(faults, count=int(100 * scale), seed=seed), {"small_disk": True, "worker_timeout": 5}),
        "wear": (partial(wear, repairs=int(500 * scale)), {}),
    }
    for part in options.only:
        name, _, database = part.partition("-")
        # It stays, with the servers' logs, if the part fails.
        folder, (trial, settings) = Path(tempfile.mkdtemp(prefix="sargam-soak-")), trials[name]
        with Installation(folder, _WORKERS[database], **settings).running() as site:
            figures = trial(site)
        shutil.rmtree(folder)
        print(part, json.dumps(figures), flush=True)
        late |= figures.get("slowest", 0) > 1
    if late:
        raise SystemExit("a delivery waited for more than a second")


if __name__ == "__main__":
    main()
