"""The ranker: named features of a site, an edit or a passing candidate, and the weights that were fitted to them."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal

WEIGHTS = Path(__file__).with_name("weights.json")

Features = dict[str, float]
Part = Literal["site", "edit", "survivor"]


@cache
def _weights() -> Mapping[Part, Features]:
    weights: Mapping[Part, Features] = json.loads(WEIGHTS.read_text())
    return weights


def log_odds(part: Part, features: Features) -> float:
    weights = _weights()[part]
    return sum(weights.get(name, 0.0) * value for name, value in features.items())
