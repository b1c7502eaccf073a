"""Turns the name of a model into the back end that runs it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import torch
lazy from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from index.errors import SargamError
from worker.models.generator import adapter, quantised
from worker.models.generator.endpoint import EndpointGenerator
from worker.models.generator.local import LocalGenerator
from worker.models.generator.pretrained import PretrainedGenerator
from worker.models.generator.prompt import Prompt
from worker.models.generator.seq2seq import Seq2SeqGenerator
from worker.models.processor import quickest_float

DEFAULTS = {"cpu": "Qwen/Qwen2.5-Coder-0.5B-Instruct", "cuda": "Qwen/Qwen2.5-Coder-7B-Instruct"}


class Generator(Protocol):
    def lines(self, prompt: Prompt, count: int) -> list[tuple[str, float]]:
        """Up to `count` distinct lines, without indentation, each with its probability, likeliest first."""

    def score(self, prompt: Prompt, lines: Sequence[str]) -> list[tuple[str, float]]:
        """The lines, each with the probability that the model would write it; or none, if the model cannot tell."""


def is_endpoint(name: str) -> bool:
    return name.startswith(("http://", "https://"))


def load_generator(name: str, device: str, trained: Path | None = None) -> Generator:
    """The name is a Hugging Face model, a folder, or an endpoint's URL. `trained` is a repository's own adapter."""
    if is_endpoint(name):
        return EndpointGenerator(name, os.environ.get("SARGAM_MODEL_KEY", ""))
    model, tokenizer = _load(name, device, trained, for_training=False)
    if quantised.suits(model.config, device):
        return LocalGenerator(model, tokenizer, quantised.QuantisedDecoder(model))
    return _generator(model, tokenizer)


def load_pretrained(name: str, device: str, trained: Path | None = None) -> PretrainedGenerator:
    """A generator that can be trained."""
    return _generator(*_load(name, device, trained, for_training=True))


def _generator(model: Any, tokenizer: Any) -> PretrainedGenerator:
    return (Seq2SeqGenerator if model.config.is_encoder_decoder else LocalGenerator)(model, tokenizer)


def _load(name: str, device: str, trained: Path | None, for_training: bool) -> tuple[Any, Any]:
    try:
        try:
            model, tokenizer = _fetch(name, device, for_training, local_files_only=True)
        except OSError:
            model, tokenizer = _fetch(name, device, for_training)
        model = (adapter.merged(model, name, trained) if trained else model).to(device)
    except torch.OutOfMemoryError:
        raise SargamError(f"the GPU has too little free memory for {name}; choose a smaller SARGAM_MODEL") from None
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise SargamError(f"cannot load {name}; check SARGAM_MODEL and the network: {cause}") from None
    return model.eval(), tokenizer


def _fetch(name: str, device: str, for_training: bool, **options: Any) -> tuple[Any, Any]:
    config = AutoConfig.from_pretrained(name, **options)
    kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    # Weights that are about to become integers are read as they are stored, without a copy.
    dtype = "auto" if quantised.suits(config, device) and not for_training else quickest_float(device)
    return kind.from_pretrained(name, dtype=dtype, **options), AutoTokenizer.from_pretrained(name, **options)
