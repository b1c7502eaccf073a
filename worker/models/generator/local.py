"""A causal Hugging Face model, which writes and scores lines over prompts that it encodes once."""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import torch
from rapidfuzz.distance import Prefix

from worker.models.generator.decoder import AnyDecoder, Decoder, Past
from worker.models.generator.pretrained import LONGEST_LINE, PretrainedGenerator
from worker.models.generator.prompt import Prompt
from worker.models.generator.search import likeliest
from worker.models.generator.spelling import Spelling
from worker.models.generator.tree import Path, Tree

_PROMPTS_KEPT = 6
# Attention then skips most of what the causal mask hides, and its scores stay in the processor's cache.
_TOKENS_AT_ONCE = 192
_LINES_AT_ONCE = 32
# Qwen's and CodeGemma's, then StarCoder's.
_MIDDLE_MARKS = (
    ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"),
    ("<fim_prefix>", "<fim_suffix>", "<fim_middle>"),
)


class LocalGenerator(PretrainedGenerator):
    def __init__(self, model: Any, tokenizer: Any, decoder: Decoder | None = None) -> None:
        """With a decoder, the model is not kept, and so cannot be trained."""
        super().__init__(None if decoder else model, tokenizer)
        self._decoder, self._spelling = decoder or AnyDecoder(model), Spelling(tokenizer)
        self._encoded: deque[tuple[list[int], Past]] = deque(maxlen=_PROMPTS_KEPT)
        added = tokenizer.get_added_vocab()
        self._middle = next((marks for marks in _MIDDLE_MARKS if all(mark in added for mark in marks)), None)

    @torch.inference_mode()
    def lines(self, prompt: Prompt, count: int) -> list[tuple[str, float]]:
        suspect = self._written(prompt, prompt.line.strip())[:-1] if prompt.style == "rewrite" else ()
        return likeliest(self._tree(prompt), self._spelling, prompt, suspect[:LONGEST_LINE], count)

    @torch.inference_mode()
    def score(self, prompt: Prompt, lines: Sequence[str]) -> list[tuple[str, float]]:
        paths = {line: path for line in lines if len(path := self._written(prompt, line)) <= 2 * LONGEST_LINE}
        scores: dict[Path, float] = {}
        # In order, so that lines which start alike are read together.
        waiting = sorted(set(paths.values()))
        for start in range(0, len(waiting), _LINES_AT_ONCE):
            some = waiting[start : start + _LINES_AT_ONCE]
            nodes, chances = self._tree(prompt).grow(path[:-1] for path in some)
            rows = {node: row for row, node in enumerate(nodes)}
            for path in some:
                *inner, last = (rows[path[:length]] for length in range(len(path)))
                ending = chances[last, self._spelling.endings_like(path[-1])].logsumexp(0)
                scores[path] = float(chances[inner, list(path[:-1])].sum() + ending)
        return [(line, math.exp(scores[paths[line]]) if line in paths else 0.0) for line in lines]

    def example(self, prompt: Prompt, line: str) -> tuple[list[int], list[int]]:
        return self._tokens(prompt), list(self._written(prompt, line))

    def loss(self, question: torch.Tensor, answer: torch.Tensor) -> torch.Tensor:
        tokens = torch.cat([question, answer[:-1]])[None]
        logits = self.model(input_ids=tokens, use_cache=False, logits_to_keep=len(answer)).logits[0]
        return torch.nn.functional.cross_entropy(logits.float(), answer, reduction="sum")

    def _tokens(self, prompt: Prompt) -> list[int]:
        if self._middle and prompt.style != "rewrite":
            (prefix, suffix, middle), (above, below) = self._middle, prompt.around(self._clip)
            text = f"{prefix}{above.removesuffix(' ')}{suffix}{below}{middle}"
            return list(self._tokenizer.encode(text, add_special_tokens=False))
        question = prompt.question(self._clip)
        if self._tokenizer.chat_template:
            messages = [{"role": "system", "content": "You fix code."}, {"role": "user", "content": question}]
            question = self._tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        else:
            question += "\n"
        # Tokenisers join a line's last space to its first word, so that space is left for the model to write.
        text = question + prompt.answer(self._clip).removesuffix(" ")
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def _written(self, prompt: Prompt, code: str) -> Path:
        space = " " if prompt.margin.endswith(" ") else ""
        indented = code.replace("\n", f"\n{prompt.margin}")
        return tuple(self._tokenizer.encode(f"{space}{indented}\n", add_special_tokens=False))

    def _tree(self, prompt: Prompt) -> Tree:
        """Encodes only what follows the longest start that the prompt shares with a recent one."""
        *tokens, last = self._tokens(prompt)
        shares = [(Prefix.similarity(tokens, known), past) for known, past in self._encoded]
        shared, past = max(shares, key=lambda pair: pair[0], default=(0, []))
        past = [(keys[:, :, :shared], values[:, :, :shared]) for keys, values in past if shared]
        if shared < len(tokens):
            for positions in torch.arange(shared, len(tokens)).chunk(-((shared - len(tokens)) // _TOKENS_AT_ONCE)):
                visible = positions[:, None] >= torch.arange(int(positions[-1]) + 1)
                _, past = self._decoder.run(past, torch.tensor(tokens)[positions], positions, visible, 1)
            others = [(known, kept) for known, kept in self._encoded if known != tokens[: len(known)]]
            self._encoded = deque([*others, (tokens, past)], _PROMPTS_KEPT)
        return Tree(self._decoder, past, last)
