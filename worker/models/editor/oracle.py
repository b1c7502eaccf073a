"""The teacher that the editor imitates: the fewest deletions and insertions that turn a draft into its target."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel


class Script(NamedTuple):
    """`deleted` has an entry for each token of the draft. `gaps` counts the insertions before, between and after the
    tokens that remain. `origins` gives each token of the target its place in the draft, or -1 if it is inserted."""

    deleted: list[bool]
    gaps: list[int]
    origins: list[int]


def oracle(draft: Sequence[Hashable], target: Sequence[Hashable]) -> Script:
    deleted, gaps = [True] * len(draft), [0]
    origins: list[int] = []
    for tag, start, end, target_start, target_end in Indel.opcodes(draft, target).as_list():
        if tag == "equal":
            deleted[start:end] = [False] * (end - start)
            gaps += [0] * (end - start)
            origins += range(start, end)
        else:
            gaps[-1] += target_end - target_start
            origins += [-1] * (target_end - target_start)
    return Script(deleted, gaps, origins)
