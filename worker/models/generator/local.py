"""A causal transformers model that finds the likeliest next lines by beam search over one shared prompt.

All branches live in one sequence, and an attention mask shows each only the prompt and its own tokens. The prompt
is therefore encoded once and held once, and reordering the beams moves no keys or values.
"""

import math
from collections import deque
from typing import Any

import torch
from rapidfuzz.distance import Prefix
from transformers import DynamicCache

from worker.models.generator.pretrained import LONGEST_LINE, PretrainedGenerator
from worker.models.generator.prompt import Prompt

_PROMPTS_KEPT = 6
_STRAGGLERS = 8
# Qwen's and CodeGemma's, then StarCoder's.
_MIDDLE_MARKS = (
    ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>"),
    ("<fim_prefix>", "<fim_suffix>", "<fim_middle>"),
)

Layers = list[tuple[torch.Tensor, torch.Tensor]]


class LocalGenerator(PretrainedGenerator):
    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__(model, tokenizer)
        self._encoded: deque[tuple[list[int], Layers]] = deque(maxlen=_PROMPTS_KEPT)
        added = tokenizer.get_added_vocab()
        self._middle = next((marks for marks in _MIDDLE_MARKS if all(mark in added for mark in marks)), None)
        self._ends: dict[int, bool] = dict.fromkeys(
            [*tokenizer.all_special_ids, *(added[t] for t in added if "fim_" in t or "file_sep" in t)], True
        )

    @torch.inference_mode()
    def lines(self, prompt: Prompt, count: int) -> list[tuple[str, float]]:
        cache, logits = self._encode(self._tokens(prompt))
        device, start = logits.device, cache.get_seq_length()
        beams: list[list[int]] = [[]]
        scores = torch.zeros(1, device=device)
        visible = torch.ones(1, start, dtype=torch.bool, device=device)
        finished: dict[str, float] = {}
        expected = len(self._tokenizer.encode(prompt.line.strip(), add_special_tokens=False))
        for step in range(min(expected + _STRAGGLERS + 6, LONGEST_LINE)):
            totals = scores[:, None] + logits.float().log_softmax(-1)
            values, places = totals.flatten().topk(min(2 * count, totals.numel()))
            floor = sorted(finished.values())[-count] if len(finished) >= count else -math.inf
            kept: list[tuple[int, int, float]] = []
            for score, place in zip(values.tolist(), places.tolist(), strict=True):
                parent, token = divmod(place, totals.shape[1])
                if score <= floor:
                    break
                if self._ends_line(token):
                    line = self._tokenizer.decode([*beams[parent], token], skip_special_tokens=True)
                    line = line.split("\n")[0].strip()
                    finished[line] = max(score, finished.get(line, score))
                elif len(kept) < count and self._extends(beams[parent], token):
                    kept.append((parent, token, score))
            if not kept:
                break
            parents, tokens, kept_scores = zip(*kept, strict=True)
            beams = [[*beams[parent], token] for parent, token in zip(parents, tokens, strict=True)]
            scores = torch.tensor(kept_scores, device=device)
            visible = torch.cat([visible[list(parents)], torch.eye(len(kept), dtype=torch.bool, device=device)], 1)
            mask = torch.zeros(visible.shape, dtype=self.model.dtype, device=device).masked_fill_(~visible, -math.inf)
            logits = self.model(
                input_ids=torch.tensor([tokens], device=device),
                position_ids=torch.full((1, len(kept)), start + step, device=device),
                attention_mask=mask[None, None],
                past_key_values=cache,
            ).logits[0]
        best = sorted(finished, key=lambda line: -finished[line])
        return [(line, math.exp(finished[line])) for line in best if line and not line.startswith("```")][:count]

    def example(self, prompt: Prompt, line: str) -> tuple[list[int], list[int]]:
        space = " " if prompt.margin.endswith(" ") else ""
        return self._tokens(prompt), self._tokenizer.encode(f"{space}{line}\n", add_special_tokens=False)

    def surprise(self, question: torch.Tensor, answer: torch.Tensor) -> torch.Tensor:
        tokens = torch.cat([question, answer[:-1]])[None]
        logits = self.model(input_ids=tokens, use_cache=False, logits_to_keep=len(answer)).logits[0]
        return torch.nn.functional.cross_entropy(logits.float(), answer, reduction="sum")

    def _tokens(self, prompt: Prompt) -> list[int]:
        if self._middle and prompt.style == "infill":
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

    def _encode(self, tokens: list[int]) -> tuple[Any, torch.Tensor]:
        """Encodes only what follows the longest start that the prompt shares with a recent one."""
        shares = [(Prefix.similarity(tokens[:-1], known), layers) for known, layers in self._encoded]
        shared, layers = max(shares, key=lambda pair: pair[0], default=(0, []))
        cache: Any = DynamicCache()
        for index, (keys, values) in enumerate(layers if shared else ()):
            cache.update(keys[:, :, :shared], values[:, :, :shared], index)
        rest = torch.tensor([tokens[shared:]], device=self.model.device)
        logits = self.model(input_ids=rest, past_key_values=cache, logits_to_keep=1).logits[0, -1:]
        self._encoded.append((tokens, [(layer.keys, layer.values) for layer in cache.layers]))
        return cache, logits

    def _ends_line(self, token: int) -> bool:
        if token not in self._ends:
            self._ends[token] = "\n" in self._tokenizer.decode([token])
        return self._ends[token]

    def _extends(self, beam: list[int], token: int) -> bool:
        """Comments and runs of spaces would fill the beam with lines that mean the same."""
        piece = self._tokenizer.decode([token])
        quoted = (
            any(quote in self._tokenizer.decode(beam) for quote in "'\"") if "#" in piece or piece.isspace() else True
        )
        return quoted or ("#" not in piece and piece == " " and bool(beam))
