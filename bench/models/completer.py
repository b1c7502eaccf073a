"""SANAR against its autoregressive twin and against random glancing, on lines taken out of unseen repositories.

python -m bench.models.completer WEIGHTS TRAINING CLONE...

WEIGHTS holds the three files that `pretrain completer` wrote. A line that also stands in TRAINING's code, between the
same two neighbours, is left out.
"""

import math
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

import torch
import typer
from rapidfuzz.distance import Levenshtein

from bench.models.data import read, wanted
from bench.models.intervals import gain, mean
from bench.models.twin import Twin
from worker.models.completer import Completer, Gap
from worker.models.completer.sanar import Sanar
from worker.models.network import storage
from worker.models.network.scene import lex
from worker.models.network.transformer import Memory, Transformer, stack
from worker.models.training.examples import Code, Line
from worker.models.training.sources import source_files

LONG = 10


def one_pass(network: Sanar, memory: Memory) -> list[int]:
    """The paper's decoding: the likeliest length, and the likeliest token at each position."""
    lengths = network.length_logits(memory).argmax(-1) + 1
    length = int(lengths)
    inputs = network.soft_copy(memory, lengths, length) + network.remaining.weight[1 : length + 1].flip(0)
    return list(network.writable(network.decode(inputs, None, memory), memory)[0].argmax(-1).tolist())


def unseen_lines(training: Path, clones: list[Path]) -> Iterator[Line]:
    """The repositories take turns, so that the largest does not decide the result."""
    files = chain.from_iterable(read(training, "code").values())
    seen = {hash(tuple(map(str.strip, lines[at : at + 3]))) for lines in files for at in range(len(lines))}
    codes = [Code([lines for path, lines in source_files(clone).items() if wanted(path)]) for clone in clones]
    rng = random.Random(0)
    while True:
        for line in (code.draw(rng) for code in codes):
            if (key := hash(tuple(map(str.strip, (*line.above[-1:], line.text, *line.below[:1]))))) not in seen:
                seen.add(key)
                yield line


def timed(
    network: Transformer, decode: Callable[[Memory], list[int]], line: Line
) -> tuple[tuple[str, ...], float, float]:
    """The line's tokens, the seconds spent decoding, and those of the whole call."""
    clock = time.thread_time if network.device.type == "cpu" else cuda_time
    started = clock()
    scene = network.scene(line.above, (), line.below)
    memory = network.encode(stack([scene]))
    encoded = clock()
    symbols = decode(memory)
    ended = clock()
    return scene.decode(symbols), ended - encoded, ended - started


def cuda_time() -> float:
    torch.cuda.synchronize()
    return time.perf_counter()


@torch.inference_mode()
def main(weights: Path, training: Path, clones: list[Path], count: int = 1000, device: str = "cpu") -> None:
    torch.set_num_threads(1)
    sanar, plain = (storage.load(Sanar, weights / f"{n}.safetensors", device) for n in ("completer", "random-glancing"))
    twin = storage.load(Twin, weights / "twin.safetensors", device)

    def product(line: Line) -> tuple[tuple[str, ...], float, float]:
        started = time.thread_time()
        (offers,) = Completer(sanar).complete([Gap("\n".join(line.above), "\n".join(line.below))])
        return lex(offers[0][0]) if offers else (), float("nan"), time.thread_time() - started

    systems = {
        "twin": partial(timed, twin, twin.greedy),
        "SANAR": partial(timed, sanar, partial(one_pass, sanar)),
        "random glancing": partial(timed, plain, partial(one_pass, plain)),
        "complete()": product,
    }
    lines = list(islice(unseen_lines(training, clones), count))
    results: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in systems}
    for system in systems.values():
        system(lines[0])
    for line in lines:
        truth = lex(line.text)
        for name, system in systems.items():
            words, decoding, whole = system(line)
            results[name]["exact"].append(words == truth)
            results[name]["similarity"].append(Levenshtein.normalized_similarity(" ".join(words), " ".join(truth)))
            for measure, value in (("decode", decoding), ("whole", whole), ("tokens", len(words))):
                results[name][measure].append(value)
                if len(truth) >= LONG:
                    results[name][f"long {measure}"].append(value)
    report(results)


def report(results: dict[str, dict[str, list[float]]]) -> None:
    twin = results["twin"]
    print(f"{len(twin['exact'])} lines, {len(twin['long decode'])} of {LONG} tokens or more")
    for name, result in results.items():
        print(f"{name}: exact {mean(result['exact'])}, edit similarity {mean(result['similarity'])}")
        print(f"  similarity less the twin's: {gain(result['similarity'], twin['similarity'])}")
        for measure in ("decode", "long decode", "whole", "long whole"):
            total = sum(result[measure])
            if not math.isnan(total):
                print(f"  {measure}: {1000 * total / len(result[measure]):.2f} ms, {sum(twin[measure]) / total:.1f}x")
        print(f"  tokens written: {sum(result['tokens']) / len(result['tokens']):.1f}")
    for measure in ("exact", "similarity"):
        print(
            f"syntax-aware less random, {measure}:",
            gain(results["SANAR"][measure], results["random glancing"][measure]),
        )


if __name__ == "__main__":
    typer.run(main)
