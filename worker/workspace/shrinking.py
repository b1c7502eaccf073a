"""Delta debugging."""

from collections.abc import Callable, Sequence
from itertools import batched


def smallest[T](items: Sequence[T], suffices: Callable[[list[T]], bool]) -> list[T]:
    """Of items that suffice, some that still do once ever smaller runs have been left out, the last ones first."""
    kept = list(range(len(items)))
    size = len(kept)
    while size > 1:
        size = (min(size, len(kept)) + 1) // 2
        for run in map(set, reversed(list(batched(kept, size, strict=False)))):
            rest = [index for index in kept if index not in run]
            if rest and suffices([items[index] for index in rest]):
                kept = rest
    return [items[index] for index in kept]
