"""A causal transformers model that finds the likeliest next lines by beam search over one shared prompt.

All branches live in one sequence, and an attention mask shows each only the prompt and its own tokens. The prompt
is therefore encoded once and held once, and reordering the beams moves no keys or values.
"""

import math
from collections import deque
from typing import Any, Self

import torch
from rapidfuzz.distance import Prefix
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from worker.models.generator.prompt import Prompt

_LONGEST_LINE = 48
_PROMPTS_KEPT = 6
_STRAGGLERS = 8

Layers = list[tuple[torch.Tensor, torch.Tensor]]


def best_device() -> tuple[str, torch.dtype]:
    if torch.cuda.is_available():
        return "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float16
    # Without these instructions bfloat16 is emulated, and slower than float32.
    return "cpu", torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


class LocalGenerator:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model, self._tokenizer = model.eval(), tokenizer
        self._encoded: deque[tuple[list[int], Layers]] = deque(maxlen=_PROMPTS_KEPT)
        self._ends: dict[int, bool] = dict.fromkeys(tokenizer.all_special_ids, True)

    @classmethod
    def load(cls, name: str) -> Self:
        device, dtype = best_device()
        try:
            return cls._load(name, device, dtype, local_files_only=True)
        except OSError:
            return cls._load(name, device, dtype)

    @classmethod
    def _load(cls, name: str, device: str, dtype: torch.dtype, **options: Any) -> Self:
        tokenizer = AutoTokenizer.from_pretrained(name, **options)
        model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, **options)
        return cls(model.to(device), tokenizer)

    @torch.inference_mode()
    def lines(self, prompt: Prompt, count: int) -> list[tuple[str, float]]:
        """Up to `count` distinct lines, without indentation, each with its probability, likeliest first."""
        cache, logits = self._encode(self._tokens(prompt))
        device, start = logits.device, cache.get_seq_length()
        beams: list[list[int]] = [[]]
        scores = torch.zeros(1, device=device)
        visible = torch.ones(1, start, dtype=torch.bool, device=device)
        finished: dict[str, float] = {}
        expected = len(self._tokenizer.encode(prompt.line.strip(), add_special_tokens=False))
        for step in range(min(expected + _STRAGGLERS + 6, _LONGEST_LINE)):
            totals = scores[:, None] + logits.float().log_softmax(-1)
            values, places = totals.flatten().topk(2 * count)
            floor = sorted(finished.values())[-count] if len(finished) >= count else -math.inf
            kept = []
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
            mask = torch.zeros(visible.shape, dtype=self._model.dtype, device=device).masked_fill_(~visible, -math.inf)
            logits = self._model(
                input_ids=torch.tensor([tokens], device=device),
                position_ids=torch.full((1, len(kept)), start + step, device=device),
                attention_mask=mask[None, None],
                past_key_values=cache,
            ).logits[0]
        best = sorted(finished, key=lambda line: -finished[line])
        return [(line, math.exp(finished[line])) for line in best if line and not line.startswith("```")][:count]

    def _tokens(self, prompt: Prompt) -> list[int]:
        question = prompt.question(self._clip)
        if self._tokenizer.chat_template:
            messages = [{"role": "system", "content": "You fix code."}, {"role": "user", "content": question}]
            question = self._tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        else:
            question += "\n"
        # Tokenisers join a line's last space to its first word, so that space is left for the model to write.
        text = question + prompt.answer(self._clip).removesuffix(" ")
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def _clip(self, text: str, tokens: int, keep_end: bool) -> str:
        ids = self._tokenizer.encode(
            text[-tokens * 20 :] if keep_end else text[: tokens * 20], add_special_tokens=False
        )
        if len(ids) <= tokens:
            return text[-tokens * 20 :] if keep_end else text[: tokens * 20]
        return str(self._tokenizer.decode(ids[-tokens:] if keep_end else ids[:tokens]))

    def _encode(self, tokens: list[int]) -> tuple[Any, torch.Tensor]:
        """Encodes only what follows the longest start that the prompt shares with a recent one."""
        shares = [(Prefix.similarity(tokens[:-1], known), layers) for known, layers in self._encoded]
        shared, layers = max(shares, key=lambda pair: pair[0], default=(0, []))
        cache = DynamicCache()
        for index, (keys, values) in enumerate(layers if shared else ()):
            cache.update(keys[:, :, :shared], values[:, :, :shared], index)
        rest = torch.tensor([tokens[shared:]], device=self._model.device)
        logits = self._model(input_ids=rest, past_key_values=cache, logits_to_keep=1).logits[0, -1:]
        self._encoded.append((tokens, [(layer.keys, layer.values) for layer in cache.layers]))  # type: ignore[misc]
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
