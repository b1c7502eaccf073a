"""An encoder-decoder model, such as PLBART or NatGen, which the SarGaM paper fine-tunes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from worker.models.generator.pretrained import LONGEST_LINE, PretrainedGenerator
from worker.models.generator.prompt import Prompt

_WINDOW = 512
_SENTINEL, _NEXT_SENTINEL = "<extra_id_0>", "<extra_id_1>"


class Seq2SeqGenerator(PretrainedGenerator):
    @torch.inference_mode()
    def lines(self, prompt: Prompt, count: int) -> list[tuple[str, float]]:
        beams = max(count, 2)
        found = self.model.generate(
            input_ids=torch.tensor([self._tokens(prompt)], device=self.model.device),
            do_sample=False,
            num_beams=beams,
            num_return_sequences=beams,
            max_new_tokens=LONGEST_LINE,
            length_penalty=0.0,
            output_scores=True,
            return_dict_in_generate=True,
        )
        lines: dict[str, float] = {}
        ends = self._tokenizer.encode(_NEXT_SENTINEL, add_special_tokens=False) if self._infills(prompt) else []
        for tokens, probability in zip(found.sequences.tolist(), found.sequences_scores.exp().tolist(), strict=True):
            end = next((at for at, token in enumerate(tokens) if token in ends), len(tokens))
            line = self._tokenizer.decode(tokens[:end], skip_special_tokens=True).strip().partition("\n")[0].strip()
            lines.setdefault(line, probability)
        return [(line, probability) for line, probability in lines.items() if line][:count]

    @torch.inference_mode()
    def score(self, prompt: Prompt, lines: Sequence[str]) -> list[tuple[str, float]]:
        examples = ([torch.tensor(part, device=self.model.device) for part in self.example(prompt, x)] for x in lines)
        return [(line, float((-self.loss(*pair)).exp())) for line, pair in zip(lines, examples, strict=True)]

    def example(self, prompt: Prompt, line: str) -> tuple[list[int], list[int]]:
        answer = f"{_SENTINEL}{line}{_NEXT_SENTINEL}" if self._infills(prompt) else line
        return self._tokens(prompt), self._tokenizer.encode(answer)

    def loss(self, question: Tensor, answer: Tensor) -> Tensor:
        loss: Tensor = self.model(input_ids=question[None], labels=answer[None]).loss * len(answer)
        return loss

    def _infills(self, prompt: Prompt) -> bool:
        """T5's family was pretrained to fill the span that a sentinel stands for."""
        return prompt.style != "rewrite" and _SENTINEL in self._tokenizer.all_special_tokens

    def _tokens(self, prompt: Prompt) -> list[int]:
        """The paper's order: the site and the retrieved patch come first, so that the window never cuts them off."""
        shown = prompt.style == "rewrite"
        site = prompt.line.strip() if shown else _SENTINEL if self._infills(prompt) else "<MISSING LINE>"
        code = "\n".join(
            (self._clip(prompt.above, 170, True), prompt.margin + site, self._clip(prompt.below, 70, False))
        )
        wishes = (self._clip(part, 50, False) for part in (prompt.intent, prompt.failure))
        parts = [site if shown else "", self._clip(prompt.patch, 80, False), code, *wishes]
        text = (self._tokenizer.sep_token or self._tokenizer.eos_token).join(parts)
        return list(self._tokenizer.encode(text, truncation=True, max_length=_WINDOW))
