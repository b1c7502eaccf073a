"""What causal and encoder-decoder Hugging Face models have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from worker.models.generator.prompt import Prompt

LONGEST_LINE = 48
_WIDEST_TOKEN = 20


class PretrainedGenerator(ABC):
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self._tokenizer = model, tokenizer

    @abstractmethod
    def lines(self, prompt: Prompt, count: int) -> list[tuple[str, float]]:
        """Up to `count` distinct lines, without indentation, each with its probability, likeliest first."""

    @abstractmethod
    def score(self, prompt: Prompt, lines: Sequence[str]) -> list[tuple[str, float]]:
        """The lines, each with the probability that the model would write it."""

    @abstractmethod
    def example(self, prompt: Prompt, line: str) -> tuple[list[int], list[int]]:
        """The tokens that the model reads, and those that it should write to answer with this line."""

    @abstractmethod
    def loss(self, question: Tensor, answer: Tensor) -> Tensor:
        """The loss on one example, in nats."""

    def _clip(self, text: str, tokens: int, keep_end: bool) -> str:
        text = text[-tokens * _WIDEST_TOKEN :] if keep_end else text[: tokens * _WIDEST_TOKEN]
        ids = self._tokenizer.encode(text, add_special_tokens=False)
        return text if len(ids) <= tokens else str(self._tokenizer.decode(ids[-tokens:] if keep_end else ids[:tokens]))
