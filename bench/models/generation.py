"""32 lines from one prompt: Sargam against transformers' `generate` and llama.cpp's server with parallel slots.

python -m bench.models.generation

The peers draw 32 samples, many of them the same; Sargam finds 32 different lines. Each has been warmed on another
prompt, runs on one thread, and is timed by its CPU time, encoding the prompt included. llama.cpp is left out unless
it is installed. It gets 8-bit weights, as Sargam uses where the processor suits them.
"""

import inspect
import statistics
import subprocess
import tempfile
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
import requests
import torch
import typer

from bench.models.llama_cpp import convert, program, serving
from bench.models.stages import MODEL
from worker.models.generator.loading import load_generator, load_pretrained
from worker.models.generator.pretrained import LONGEST_LINE
from worker.models.generator.prompt import Prompt

SAMPLES, TEMPERATURE = 32, 0.8
Writer = tuple[Callable[[Prompt, int], list[str]], Callable[[], float]]
"""What writes the lines, and the clock that times it."""


def prompt_in(function: Callable[..., Any], above: int) -> Prompt:
    """The function's last line of some length, with a number of lines above it."""
    lines = [line for line in inspect.getsource(function).split("\n") if line.strip()]
    at = max(at for at, line in enumerate(lines) if len(line.strip()) > 30 and "#" not in line)
    return Prompt("rewrite", "\n".join(lines[max(at - above, 0) : at]), lines[at], "\n".join(lines[at + 1 :]))


def with_transformers(full: Any) -> Writer:
    tokenizer = full._tokenizer
    ends = [token for token in range(len(tokenizer)) if full._spelling.ends_line(token)]

    def write(prompt: Prompt, count: int) -> list[str]:
        tokens = torch.tensor([full.example(prompt, "")[0]])
        sampling = {"do_sample": True, "temperature": TEMPERATURE, "num_return_sequences": count}
        written = full.model.generate(tokens, max_new_tokens=LONGEST_LINE, eos_token_id=ends, **sampling)
        return tokenizer.batch_decode(written[:, tokens.shape[1] :], skip_special_tokens=True)

    return write, time.process_time


@contextmanager
def with_llama_cpp(name: str, full: Any) -> Iterator[Writer]:
    with tempfile.TemporaryDirectory() as folder:
        half, eighth = Path(folder, "f16.gguf"), Path(folder, "q8.gguf")
        convert(name, half)
        subprocess.run([program("llama-quantize"), half, eighth, "Q8_0", "1"], check=True, capture_output=True)
        with serving(eighth, f"--parallel {SAMPLES} --kv-unified --ctx-size 4096 --threads 1") as (address, pid):

            def write(prompt: Prompt, count: int) -> list[str]:
                request = {"prompt": full.example(prompt, "")[0], "n": count, "temperature": TEMPERATURE}
                request |= {"n_predict": LONGEST_LINE, "stop": ["\n"]}
                replies = requests.post(f"{address}/completion", json=request, timeout=600).json()
                return [reply["content"] for reply in replies]

            yield write, lambda: sum(psutil.Process(pid).cpu_times()[:2])


def main(model: str = MODEL) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    small, large = prompt_in(statistics.fmean, 3), prompt_in(textwrap.dedent, 16)
    prompts = {
        "small": small,
        "large": large,
        "small, line hidden": replace(prompt_in(textwrap.indent, 3), style="infill"),
    }
    generator, full = load_generator(model, "cpu"), load_pretrained(model, "cpu")
    writers = {
        "Sargam": (lambda prompt, count: [line for line, _ in generator.lines(prompt, count)], time.process_time),
        "transformers": with_transformers(full),
    }
    with ExitStack() as stack:
        if program("llama-server"):
            writers["llama.cpp"] = stack.enter_context(with_llama_cpp(model, full))
        for write, _ in writers.values():
            write(Prompt("rewrite", "", "x = y", ""), 2)
        for title, prompt in prompts.items():
            print(f"{title}: a prompt of {len(generator.example(prompt, '')[0])} tokens")
            seconds = {}
            for name, (write, clock) in writers.items():
                started = clock()
                lines = {line.partition("\n")[0].strip() for line in write(prompt, SAMPLES)}
                seconds[name] = clock() - started
                ratio = seconds[name] / seconds["Sargam"]
                print(f"  {name}: {seconds[name]:.2f} s, {ratio:.1f}x, {len(lines)} different lines", flush=True)


if __name__ == "__main__":
    typer.run(main)
