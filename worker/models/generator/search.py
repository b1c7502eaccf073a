"""Beam search for the likeliest lines, which guesses ahead that a branch will go on as the suspect line does.

A fix keeps most of its line, and a pass over many tokens costs little more than a pass over one. So the first pass
reads the whole suspect line and finds every place to leave it, and a branch that rejoins it reads the rest at once.
"""

import math
from collections import defaultdict
from heapq import nlargest

from worker.models.generator.prompt import Prompt
from worker.models.generator.spelling import Spelling
from worker.models.generator.tree import Path, Tree

_PASSES = {"rewrite": 16, "infill": 28, "block": 40}
# In nats. A branch that is barely above the floor seldom ends above it, and would cost whole passes.
_STILL_TO_LOSE = 1.0


def likeliest(tree: Tree, spelling: Spelling, prompt: Prompt, suspect: Path, count: int) -> list[tuple[str, float]]:
    finished: dict[str, float] = defaultdict(float)
    scores: dict[Path, float] = {(): 0.0}
    paths = [suspect]
    for _ in range(_PASSES[prompt.style]):
        nodes, chances = tree.grow(paths)
        rows = {node: row for row, node in enumerate(nodes)}
        best = chances.topk(min(count + 2, chances.shape[1]))
        branches: dict[Path, float] = {}
        floor = _floor(finished, count)
        for node, values, tokens in zip(nodes, best.values.tolist(), best.indices.tolist(), strict=True):
            if node not in scores:
                scores[node] = scores[node[:-1]] + float(chances[rows[node[:-1]], node[-1]])
            for value, token in zip(values, tokens, strict=True):
                path, score = (*node, token), scores[node] + value
                if score <= floor:
                    break
                if spelling.ends_line(token):
                    code, goes_on = spelling.read(prompt, path)
                    if code:
                        finished[code] += math.exp(score)
                else:
                    goes_on = path not in tree and spelling.extends(node, token)
                if goes_on:
                    branches[path] = score
        floor = _floor(finished, count) + _STILL_TO_LOSE
        kept = [path for path in nlargest(count, branches, key=branches.__getitem__) if branches[path] > floor]
        if not kept:
            break
        scores.update((path, branches[path]) for path in kept)
        paths = [path + rest_of(suspect, path) for path in kept]
    return nlargest(count, finished.items(), key=lambda line: line[1])


def _floor(finished: dict[str, float], count: int) -> float:
    """No branch with a lower score can still be among the best."""
    return math.log(nlargest(count, finished.values())[-1] + 1e-300) if len(finished) >= count else -math.inf


def rest_of(suspect: Path, path: Path) -> Path:
    """What is left of the suspect line if the path's last two tokens are back in step with it."""
    left = next((at for at, (a, b) in enumerate(zip(suspect, path, strict=False)) if a != b), len(path))
    places = range(max(left, 1), len(suspect)) if left < len(path) - 1 else ()
    return next((suspect[at + 1 :] for at in places if suspect[at - 1 : at + 1] == path[-2:]), ())
