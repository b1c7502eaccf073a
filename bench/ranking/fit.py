"""Fits the ranker's weights, and measures each part on repositories that were left out of its fit.

Weights are drawn towards those in `priors.json`, which are judgement. That is all there is for rare features.
"""

import argparse
import hashlib
import json
import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch

from worker.choose.confidence import THRESHOLD
from worker.ranking import WEIGHTS, Features

PRIORS = Path(__file__).with_name("priors.json")
READINGS = Path(__file__).with_name("readings.json")
_FOLDS = 4
_LEAST_FIXES = 3
"""A token has to be gained or lost in this many real fixes, or in very many candidates, to get a weight."""

Row = dict[str, Any]
Loss = Callable[[torch.Tensor], torch.Tensor]


def _matrix(rows: Sequence[Features], names: Sequence[str]) -> torch.Tensor:
    columns = {name: number for number, name in enumerate(names)}
    cells = [(n, columns[name], value) for n, row in enumerate(rows) for name, value in row.items() if name in columns]
    matrix = torch.zeros(len(rows), len(names))
    if cells:
        down, across, values = zip(*cells, strict=True)
        matrix[list(down), list(across)] = torch.tensor(values, dtype=torch.float32)
    return matrix


def _minimise(loss: Loss, names: Sequence[str], priors: Features, spread: float) -> torch.Tensor:
    centre = torch.tensor([float(priors.get(name, 0)) for name in names])
    weights = centre.clone().requires_grad_()
    optimiser = torch.optim.LBFGS([weights], max_iter=120, line_search_fn="strong_wolfe")

    def step() -> torch.Tensor:
        optimiser.zero_grad()
        total = loss(weights) + ((weights - centre) / spread).square().sum() / 2
        total.backward()  # type: ignore[no-untyped-call]
        return total

    optimiser.step(step)  # type: ignore[no-untyped-call]
    return weights.detach()


class Part:
    """One part's cases, each a list of options of which any number are right."""

    def __init__(self, cases: Sequence[Row], key: str, priors: Features, spread: float) -> None:
        self.cases, self.key, self._priors, self._spread = cases, key, priors, spread
        options = [option for case in cases for option in case[key]]
        self.names = sorted(self._worth_a_weight(options) | priors.keys())
        self._features = _matrix([option["features"] for option in options], self.names)
        self._right = torch.tensor([option["right"] for option in options])
        self._case = torch.tensor([number for number, case in enumerate(cases) for _ in case[key]])
        self._weight = torch.tensor([option.get("weight", 1.0) for option in options])

    @staticmethod
    def _worth_a_weight(options: Sequence[Row]) -> set[str]:
        support: dict[str, float] = {}
        for option in options:
            for name in option["features"]:
                plain = name[0] not in "+-"
                support[name] = support.get(name, 0) + (_LEAST_FIXES if plain else 1 if option["right"] else 0.004)
        return {name for name, count in support.items() if count >= _LEAST_FIXES}

    def fit(self, leave_out: set[str]) -> torch.Tensor:
        used = torch.tensor([case["repo"] not in leave_out for case in self.cases])

        def loss(weights: torch.Tensor) -> torch.Tensor:
            scores = self._features @ weights
            if self.key == "candidates":
                each = torch.nn.functional.softplus(torch.where(self._right, -scores, scores))
                return (each * self._weight * used[self._case]).sum()
            odds, zeros = scores.clamp(-40, 40).exp(), torch.zeros(len(self.cases))
            right, total = (zeros.index_add(0, self._case, part) for part in (odds * self._right, odds))
            found = right > 0
            if self.key == "sites":
                return -(right[used & found] / total[used & found]).log().sum()
            # Survivors compete with the chance that none of them is right, whose odds are 1.
            return -(torch.where(found, right, 1) / (total + 1))[used].log().sum()

        return _minimise(loss, self.names, self._priors, self._spread)

    def scores(self, weights: torch.Tensor) -> list[list[float]]:
        return [each.tolist() for each in (self._features @ weights).split([len(c[self.key]) for c in self.cases])]

    def by_judgement(self) -> list[list[float]]:
        return self.scores(torch.tensor([float(self._priors.get(name, 0)) for name in self.names]))

    def held_out(self) -> list[list[float]]:
        """Each case's scores, by weights that never saw its repository."""
        repositories = sorted({case["repo"] for case in self.cases})
        folds = [self.scores(self.fit(set(repositories[fold::_FOLDS]))) for fold in range(_FOLDS)]
        return [folds[repositories.index(case["repo"]) % _FOLDS][n] for n, case in enumerate(self.cases)]

    def weights(self) -> Features:
        fitted = zip(self.names, self.fit(set()).tolist(), strict=True)
        return {name: round(weight, 2) for name, weight in fitted if abs(weight) >= 0.02}

    def report_ranks(self, label: str, scores: Sequence[Sequence[float]], tops: Sequence[int]) -> None:
        shares = (statistics.fmean(map(partial(self._within, top), self.cases, scores, strict=True)) for top in tops)
        print(f"{self.key}, {len(self.cases)} cases, {label}:", *map("top {} {:.1%}".format, tops, shares, strict=True))

    def _within(self, top: int, case: Row, scores: Sequence[float]) -> float:
        """The chance that a right option is among the first few, when ties are broken at random."""
        pairs = list(zip(scores, case[self.key], strict=True))
        best = max((score for score, option in pairs if option["right"]), default=math.inf)
        tied = [option["right"] for score, option in pairs if score == best]
        places = min(int(top - sum(option.get("weight", 1) for score, option in pairs if score > best)), len(tied))
        return 1 - math.comb(tied.count(False), places) / math.comb(len(tied), places) if places > 0 else 0


def choices(part: Part, scores: Sequence[Sequence[float]]) -> Iterator[tuple[float, Row, Row]]:
    """Each case's best survivor, with its confidence as `choose.judge` works it out."""
    for case, own in zip(part.cases, scores, strict=True):
        odds = [math.exp(score) for score in own]
        best = case["survivors"][odds.index(max(odds))]
        yield math.fsum(map(float.__mul__, odds, best["agreement"], strict=True)) / (1 + sum(odds)), case, best


def report_precision(label: str, chosen: Sequence[tuple[float, Row, Row]]) -> None:
    for threshold in sorted({0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, THRESHOLD}):
        offered = [best["right"] for confidence, _, best in chosen if confidence >= threshold]
        print(f"survivors, {label}: at {threshold}, {sum(offered)} right of {len(offered)} offered")


def reading_key(case: Row, survivor: Row) -> str:
    return f"{case['id']} {hashlib.sha256(survivor['diff'].encode(errors='replace')).hexdigest()[:10]}"


def with_sites(cases: Sequence[Row], scores: Sequence[Sequence[float]]) -> list[Row]:
    """The cases that have survivors: labelled, and with their sites' probabilities as these scores give them."""
    same = set(json.loads(READINGS.read_text())["same_as_the_real_fix"])
    for case, own in zip(cases, scores, strict=True):
        logs = dict(
            zip((tuple(site["site"]) for site in case["sites"]), torch.tensor(own).log_softmax(0).tolist(), strict=True)
        )
        for survivor in case["survivors"]:
            survivor["features"]["site"] = logs[tuple(survivor["site"])] + 3
            survivor["right"] = survivor["exact"] or reading_key(case, survivor) in same
    return [case for case in cases if case["survivors"]]


def gathered(folder: Path) -> list[Row]:
    return [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]


def ochiai(cases: Sequence[Row]) -> list[list[float]]:
    """Coverage alone. Lines that the failing tests do not run come last."""
    unrun = {"not_run", "signature", "constant"}
    features = ([site["features"] for site in case["sites"]] for case in cases)
    return [[-99 if unrun & each.keys() else each.get("ochiai", -99) for each in own] for own in features]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edits", type=Path, help="what bench.ranking.edits printed")
    parser.add_argument(
        "--repairs", type=Path, help="the results of bench.ranking.repairs, run with the edits' weights"
    )
    parser.add_argument("--measure", type=Path, help="more such results, which are ranked and never fitted on")
    options = parser.parse_args()
    torch.set_num_threads(1)
    priors, weights = json.loads(PRIORS.read_text()), json.loads(WEIGHTS.read_text())
    if options.edits:
        with options.edits.open() as lines:
            edits = Part(list(map(json.loads, lines)), "candidates", priors["edit"], 0.5)
        edits.report_ranks("by judgement", edits.by_judgement(), (1, 10, 100, 10_000))
        edits.report_ranks("held out", edits.held_out(), (1, 10, 100))
        weights["edit"] = edits.weights()
    if options.repairs:
        cases = gathered(options.repairs)
        sites = Part(cases, "sites", priors["site"], 0.2)
        held_out = sites.held_out()
        for label, scores in (
            ("Ochiai", ochiai(cases)),
            ("by judgement", sites.by_judgement()),
            ("held out", held_out),
        ):
            sites.report_ranks(label, scores, (1, 5, 20, 10_000))
        survivors = Part(with_sites(cases, held_out), "survivors", priors["survivor"], 0.4)
        report_precision("by judgement", list(choices(survivors, survivors.by_judgement())))
        report_precision("held out", list(choices(survivors, survivors.held_out())))
        weights |= {"site": sites.weights(), "survivor": survivors.weights()}
    if options.measure:
        unseen = Part(gathered(options.measure), "sites", weights["site"], 0.4)
        for label, scores in (("Ochiai", ochiai(unseen.cases)), ("unseen", unseen.by_judgement())):
            unseen.report_ranks(label, scores, (1, 5, 20, 10_000))
    WEIGHTS.write_text(json.dumps(weights, indent=1) + "\n")


if __name__ == "__main__":
    main()
