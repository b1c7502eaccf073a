"""Adds to the training data what a generator makes of some of its buggy lines, for the editor to put right.

python -m bench.models.near_misses TRAINING
"""

import random
from itertools import chain
from pathlib import Path

import typer

from bench.models.data import read, write
from worker.models.generator.loading import load_generator
from worker.models.generator.prompt import Prompt
from worker.models.network.context import fits, lex

BEAMS = 6


def main(training: Path, count: int = 600, model: str = "HuggingFaceTB/SmolLM2-135M-Instruct") -> None:
    records = chain.from_iterable(read(training, "fixes").values())
    chosen = random.Random(0).sample([each for each in records if each["edits"] == 1 and each["is_fix"]], count)
    generator = load_generator(model, "cpu")
    for record in chosen:
        above, below = "\n".join(record["above"][-3:]), "\n".join(record["below"][:1])
        lines = generator.lines(Prompt("rewrite", above, record["bug"], below, intent=record["intent"]), BEAMS)
        record["mistakes"] = [line for line, _ in lines if fits(line) and lex(line) != lex(record["bug"])]
    write(training / "generator.near-misses.xz", chosen)
    print(sum(len(record["mistakes"]) for record in chosen), "lines for", count, "fixes")


if __name__ == "__main__":
    typer.run(main)
