"""What search and modify each add to a generator, for several ways of pooling what `bench.models.stages` saved.

python -m bench.models.pooling FOLDER

Every row is tuned alike. A repository is judged with the settings that do best on the others.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
import typer
from rapidfuzz.distance import Indel

from bench.models.intervals import gain, mean
from bench.models.stages import SEARCHED, Result, saved
from worker.models.network.context import lex

GENERATE, SEARCH, MODIFY, REFINE = range(4)
ROWS = {
    "generate": (GENERATE,),
    "search + generate": (GENERATE, SEARCH),
    "search + generate + modify": (GENERATE, SEARCH, MODIFY, REFINE),
}
WEIGHTS = (0.01, 0.03, 0.1, 0.3, 1, 3)
FAINT = 1e-3


@dataclass(frozen=True)
class Pool:
    """One case's candidates, one to a row. `chances` and `ranks` have a column for each stage."""

    repository: str
    chances: np.ndarray
    ranks: np.ndarray
    traits: np.ndarray
    is_right: np.ndarray

    def place(self, scores: np.ndarray) -> float:
        """Where the real fix comes, counting from one."""
        found = self.is_right[np.argsort(-scores, kind="stable")].nonzero()[0]
        return found[0] + 1 if len(found) else math.inf


def pool(result: Result, stages: Sequence[int], generated: str = "generated") -> Pool:
    bug, edited, *refined = lex(result["bug"]), *result["modified"]["lines"]
    offers = {
        GENERATE: result[generated]["lines"],
        SEARCH: result["search"][:SEARCHED],
        MODIFY: edited,
        REFINE: [offer for lines in refined for offer in lines[:2]],
    }
    chances: dict[tuple[str, ...], np.ndarray] = defaultdict(lambda: np.zeros(len(offers)))
    for stage in stages:
        fresh = [(lex(line), chance) for line, chance in offers[stage] if lex(line) != bug]
        # The generator mostly copies the line, which is known to be wrong.
        total = sum(chance for _, chance in fresh) if stage == GENERATE else 1
        for words, chance in fresh:
            chances[words][stage] += chance / total
    table = np.array(list(chances.values())).reshape(-1, len(offers))
    return Pool(
        result["case"].split()[0],
        table,
        np.where(table > 0, 1 / (1 + (-table).argsort(0).argsort(0)), 0),
        np.array([traits(bug, words, result["intent"]) for words in chances]).reshape(-1, 3),
        np.array([words == lex(result["fixed"]) for words in chances], bool),
    )


def traits(bug: Sequence[str], words: Sequence[str], intent: str) -> tuple[float, float, float]:
    """How many tokens go, how many come, and whether the intent names one of them."""
    kept, named = Indel.similarity(bug, words) / 2, set(re.findall(r"\w\w+", intent))
    return math.log1p(len(bug) - kept), math.log1p(len(words) - kept), bool(named & (set(words) ^ set(bug)))


Scorer = Callable[[Pool], np.ndarray]
Way = Callable[[list[Pool]], tuple[Scorer, object]]
"""Tunes on some cases, and also gives the settings that it found."""


def from_grid(table: Callable[[Pool], np.ndarray]) -> Way:
    def tune(pools: list[Pool]) -> tuple[Scorer, object]:
        grid = [np.array([g, 1, m, r]) for g, m, r in product(WEIGHTS, WEIGHTS, (0, 0.03, 0.3))]
        best = max(grid, key=lambda weights: sum(1 / each.place(table(each) @ weights) for each in pools))
        return lambda each: table(each) @ best, best

    return tune


def features(each: Pool) -> np.ndarray:
    return np.column_stack([np.log1p(each.chances / FAINT), each.traits])


def fitted(pools: list[Pool]) -> tuple[Scorer, object]:
    """A softmax over each case's candidates, of a weighted sum of their features."""
    rows = torch.nn.utils.rnn.pad_sequence([torch.tensor(features(each)) for each in pools], batch_first=True)
    absent = torch.arange(rows.shape[1]) >= torch.tensor([len(each.is_right) for each in pools])[:, None]
    right = torch.tensor([each.is_right.argmax() for each in pools])
    weights = torch.zeros(rows.shape[2], dtype=rows.dtype, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        logits = (rows @ weights).masked_fill(absent, -math.inf)
        total = torch.nn.functional.cross_entropy(logits, right, reduction="sum") + weights.square().sum()
        total.backward()
        return total.detach()

    optimiser.step(loss)
    found = weights.detach().numpy()
    return lambda each: features(each) @ found, found.round(2)


WAYS: dict[str, Way] = {
    "by rank": from_grid(lambda each: each.ranks),
    "by probability": from_grid(lambda each: each.chances),
    "fitted": fitted,
}


def places(way: Way, tuning: list[Pool], judged: list[Pool]) -> list[float]:
    useful = [each for each in tuning if each.is_right.any()]
    scorers = {name: way([p for p in useful if p.repository != name])[0] for name in {p.repository for p in judged}}
    return [each.place(scorers[each.repository](each)) for each in judged]


def show(name: str, found: list[float], baseline: list[float] | None = None) -> None:
    cells = []
    for top in (1, 5):
        hits = [place <= top for place in found]
        gained = f", gain {gain(hits, [place <= top for place in baseline])}" if baseline else ""
        cells.append(f"top-{top} {mean(hits)}{gained}")
    print(f"  {name}: {'; '.join(cells)}; among the candidates {100 * fmean(map(math.isfinite, found)):.1f}")


def main(folder: Path) -> None:
    searched, generated, modified = (saved(folder / f"{name}.jsonl") for name in ("search", "generate", "modify"))
    results = [searched[case] | generated[case] | result for case, result in modified.items()]
    print(len(results), "changes,", sum(result["is_fix"] for result in results), "with a subject that says fix")
    for name, stage in (("search alone", SEARCH), ("editor alone", MODIFY)):
        show(name, [(each := pool(result, [stage])).place(each.chances[:, stage]) for result in results])
    pools = {row: [pool(result, stages) for result in results] for row, stages in ROWS.items()}
    for name, way in WAYS.items():
        print(name)
        previous = None
        for row, some in pools.items():
            show(row, found := places(way, some, some), previous)
            previous = found
        print("  tuned on all:", way([each for each in some if each.is_right.any()])[1])

    _, both, _ = ROWS.values()
    _, tuning, every = pools.values()
    print("fitted, against search + generate with a wider beam")
    wider = places(fitted, tuning, [pool(result, both, "wider") for result in results])
    show("the wider beam", wider)
    show("the narrower beam and modify", places(fitted, every, every), wider)
    fifth = [result for result in results if "guided" in result]
    print(f"fitted, on {len(fifth)} changes, against search + generate")
    plain, guided = (
        places(fitted, tuning, [pool(each, both, kind) for each in fifth]) for kind in ("generated", "guided")
    )
    show("with the nearest patch in the prompt", guided, plain)
    parts = ("prompt", "generated", "wider", "modified")
    print("mean ms:", {part: round(1000 * fmean(result[part]["seconds"] for result in results)) for part in parts})
    lone = [result["case"] for result, each in zip(results, every, strict=True) if _only_modify(each)]
    print(len(lone), "changes have their fix from the editor alone:", ", ".join(lone))


def _only_modify(each: Pool) -> bool:
    return bool(each.is_right.any() and not each.chances[each.is_right][:, [GENERATE, SEARCH]].any())


if __name__ == "__main__":
    typer.run(main)
