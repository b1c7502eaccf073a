"""Mines the starter set from clones of public repositories."""

import argparse
from dataclasses import replace
from pathlib import Path

from index.adapt import starter_path
from index.edits.mining import Example, examples, mine
from index.history import read_history
from index.languages import LANGUAGES, Language

# Beyond this much weight a repository counts only as its square root, so that the largest does not drown the rest.
_FAIR_SHARE = 3000
_NEGLIGIBLE = 0.025


def _balanced(clone: Path, language: Language) -> list[Example]:
    found = examples(read_history(clone), language)
    scale = min(1.0, (_FAIR_SHARE / (sum(example.weight for example in found) or 1)) ** 0.5)
    return [replace(each, weight=each.weight * scale) for each in found if each.weight * scale > _NEGLIGIBLE]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m index.starter", description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, help="a folder; by default, where Sargam reads the set from")
    parser.add_argument("--language", choices=[each.name for each in LANGUAGES], default="python")
    options = parser.parse_args()
    language = next(each for each in LANGUAGES if each.name == options.language)
    seen = [example for clone in options.clones for example in _balanced(clone, language)]
    counts, path = mine(seen, language, prune=True), starter_path(language)
    (options.out / path.name if options.out else path).write_bytes(counts.pack())
    print(f"{language.name}: {len(counts):,} abstracted edits from {len(seen):,} one-line changes and insertions")


if __name__ == "__main__":
    main()
