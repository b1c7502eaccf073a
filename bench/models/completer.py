"""SANAR against its autoregressive twin and against random glancing, on lines taken out of unseen repositories.

python -m bench.models.completer WEIGHTS TRAINING DEVELOPMENT TEST [--baseline COMPLETER]

WEIGHTS is the folder that `bench.models.pretrain` wrote, and the next three are packed by `bench.models.data`. A line
that also stands in TRAINING's code, between the same two neighbours, is left out. Each model gets the best of four ways
to decode, chosen on DEVELOPMENT. The baseline is another completer's weights, to be measured on the same lines.
"""

import math
import multiprocessing
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain, islice
from pathlib import Path
from statistics import fmean

import torch
import typer
from rapidfuzz.distance import Levenshtein

from bench.models.data import code_of, read
from bench.models.intervals import gain, mean
from bench.models.twin import OnePass, Twin
from worker.models.completer import Completer, Gap
from worker.models.completer.sanar import Sanar
from worker.models.network import storage
from worker.models.network.context import lex
from worker.models.network.transformer import Memory, Transformer, stack
from worker.models.training.examples import Code, Line

LONG = 10
TUNING_LINES = 300
Decode = Callable[[Memory], list[int]]
Answer = tuple[tuple[str, ...], float, float]
System = Callable[[Line], Answer]
# Forked workers inherit these, because networks cannot be pickled.
_systems: dict[str, System] = {}


def unseen_lines(training: Path, test: Path) -> Iterator[Line]:
    """The repositories take turns, so that the largest does not decide the result."""
    files = chain.from_iterable(read(training, "code").values())
    seen = {hash(tuple(map(str.strip, lines[at : at + 3]))) for lines in files for at in range(len(lines))}
    codes = [Code(files) for files in read(test, "code").values()]
    rng = random.Random(0)
    while True:
        for line in (code.draw(rng) for code in codes):
            if (key := hash(tuple(map(str.strip, (*line.above[-1:], line.text, *line.below[:1]))))) not in seen:
                seen.add(key)
                yield line


def timed(network: Transformer, decode: Decode, line: Line) -> Answer:
    """The line's tokens, the seconds spent decoding, and those of the whole call."""
    started = time.thread_time()
    context = network.context(line.above, (), line.below)
    memory = network.encode(stack([context]))
    encoded = time.thread_time()
    symbols = decode(memory)
    ended = time.thread_time()
    return context.decode(symbols), ended - encoded, ended - started


@torch.inference_mode()
def answers(line: Line) -> dict[str, Answer]:
    """The systems take turns, so that a busy moment slows them alike."""
    return {name: system(line) for name, system in _systems.items()}


def similarity(words: Sequence[str], line: Line) -> float:
    return Levenshtein.normalized_similarity(" ".join(words), " ".join(lex(line.text)))


def tuned(network: Transformer, ways: dict[str, Decode], lines: list[Line]) -> System:
    """The way of decoding that writes the most similar lines."""
    contexts = [network.context(line.above, (), line.below) for line in lines]
    memories = [network.encode(stack([context])) for context in contexts]
    scores = {
        name: fmean(similarity(s.decode(way(m)), line) for s, m, line in zip(contexts, memories, lines, strict=True))
        for name, way in ways.items()
    }
    print(f"tuning {type(network).__name__}:", {name: round(100 * score, 1) for name, score in scores.items()})
    return partial(timed, network, ways[max(scores, key=scores.__getitem__)])


def one_pass_ways(network: Sanar) -> dict[str, Decode]:
    return {f"hedged {h}, merged {m}": OnePass(network, h, m) for h in (False, True) for m in (False, True)}


@torch.inference_mode()
def main(
    weights: Path,
    training: Path,
    development: Path,
    test: Path,
    count: int = 1200,
    baseline: Path | None = None,
) -> None:
    torch.set_num_threads(1)
    sanar, plain = (storage.load(Sanar, weights / f"{n}.safetensors") for n in ("completer", "random-glancing"))
    twin = storage.load(Twin, weights / "twin.safetensors")
    code, rng = code_of(development), random.Random(0)
    practice = [code.draw(rng) for _ in range(TUNING_LINES)]

    def product(network: Sanar, line: Line) -> Answer:
        started = time.thread_time()
        (offers,) = Completer(network).complete([Gap("\n".join(line.above), "\n".join(line.below))])
        return lex(offers[0][0]) if offers else (), float("nan"), time.thread_time() - started

    systems = {
        "twin": tuned(twin, {f"ending {e}": partial(twin.greedy, ending=e) for e in (3, 1, 0.3, 0.1)}, practice),
        "SANAR": tuned(sanar, one_pass_ways(sanar), practice),
        "random glancing": tuned(plain, one_pass_ways(plain), practice),
        "untuned SANAR": partial(timed, sanar, OnePass(sanar)),
        "complete()": partial(product, sanar),
    }
    if baseline:
        other = storage.load(Sanar, baseline)
        systems["baseline"] = tuned(other, one_pass_ways(other), practice)
        systems["baseline's complete()"] = partial(product, other)
    lines = list(islice(unseen_lines(training, test), count))
    results: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in systems}
    _systems.update(systems)
    with ProcessPoolExecutor(None, multiprocessing.get_context("fork"), answers, (practice[0],)) as pool:
        answered = list(pool.map(answers, lines))
    for line, by_system in zip(lines, answered, strict=True):
        truth = lex(line.text)
        for name, (words, decoding, whole) in by_system.items():
            results[name]["exact"].append(words == truth)
            results[name]["similarity"].append(similarity(words, line))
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
        written = [at for at, tokens in enumerate(twin["tokens"]) if tokens >= LONG]
        ratio = sum(twin["decode"][at] for at in written) / sum(result["decode"][at] for at in written)
        print(f"  decode on the {len(written)} lines where the twin writes {LONG} tokens or more: {ratio:.1f}x")
        print(f"  tokens written: {sum(result['tokens']) / len(result['tokens']):.1f}")
    for measure in ("exact", "similarity"):
        print(
            f"syntax-aware less random, {measure}:",
            gain(results["SANAR"][measure], results["random glancing"][measure]),
        )
        if baseline := results.get("baseline's complete()"):
            print(
                f"complete() less the baseline's, {measure}:", gain(results["complete()"][measure], baseline[measure])
            )


if __name__ == "__main__":
    typer.run(main)
