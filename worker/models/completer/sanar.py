"""SANAR: writes every token of a missing line in one pass (Liu et al., Non-autoregressive Model for Full-line Code
Completion), from soft-copied inputs and a predicted length, and learns to by syntax-aware glancing."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from index.tokens import tokenize
from worker.models.network.context import COLUMNS, LONGEST_LINE, PAD, Context, Vocabulary
from worker.models.network.transformer import Batch, Memory, Shape, Transformer, cross_entropy, padded, stack, visible

KEYWORD, NAME, OPERATOR, LITERAL = 1, 2, 3, 4
_QUOTAS = {KEYWORD: 1 / 2, NAME: 1 / 4, OPERATOR: 1 / 4}
_GLANCE_RATIOS = -0.4, 0.9
_COPY_TEMPERATURE = 0.3


def make_batch(examples: Sequence[tuple[Context, Sequence[str]]]) -> Batch:
    """A training batch from contexts and the tokens of the line that each lacks."""
    targets = [context.writable(context.encode(words)) for context, words in examples]
    return {
        **stack([context for context, _ in examples]),
        "target": padded(targets, 8),
        "syntax": padded([[_syntax(word) for word in words] for _, words in examples], 8),
    }


@lru_cache(maxsize=1 << 16)
def _syntax(word: str) -> int:
    return {"keyword": KEYWORD, "name": NAME, "operator": OPERATOR}.get(tokenize(word)[0].kind, LITERAL)


def glance(syntax: Tensor, counts: Tensor, guided_share: float) -> Tensor:
    """Which tokens to reveal: `counts` of each line's at random, or, for a share of lines, by quotas of each kind."""
    noise = torch.rand(syntax.shape, device=syntax.device)

    def draw(among: Tensor, quota: Tensor) -> Tensor:
        return among & (noise.masked_fill(~among, 2).argsort(1).argsort(1) < quota[:, None])

    guided = torch.stack([draw(syntax == kind, (counts * share + 0.5).floor()) for kind, share in _QUOTAS.items()])
    is_guided = torch.rand(len(syntax), 1, device=syntax.device) < guided_share
    return torch.where(is_guided, guided.any(0) & draw(guided.any(0), counts), draw(syntax != PAD, counts))


def _copying(window: int) -> Tensor:
    """Soft copy's weights, by the line's length less one, the position in the line, and the place in the context."""
    strides = window / torch.arange(1, LONGEST_LINE + 1)[:, None, None]
    distances = (torch.arange(COLUMNS)[:, None] - torch.arange(window) / strides).abs()
    return (distances / -_COPY_TEMPERATURE).softmax(-1)


class Sanar(Transformer):
    guided_share = 0.3

    def __init__(self, vocabulary: Vocabulary, shape: Shape) -> None:
        super().__init__(vocabulary, shape)
        self.length = nn.Linear(shape.width, LONGEST_LINE)
        self.remaining = self.embedding(LONGEST_LINE + 1)
        self.copying = nn.Buffer(_copying(shape.window), persistent=False)

    def length_logits(self, memory: Memory) -> Tensor:
        """Entry `n` stands for a line of `n + 1` tokens."""
        logits: Tensor = self.length(memory.states[:, 0])
        return logits.float()

    def soft_copy(self, memory: Memory, lengths: Tensor, width: int) -> Tensor:
        """For each position of each line, the context's states weighted by a softmax of negative distance."""
        weights = self.copying[lengths - 1, :width].view(len(memory.states), -1, self.shape.window)
        return (weights @ memory.states).view(len(lengths), width, -1)

    def write(self, inputs: Tensor, lengths: Tensor, memory: Memory) -> Tensor:
        """The decoder's states for lines of these lengths."""
        remaining = (lengths[:, None] - torch.arange(inputs.shape[1], device=self.device)).clamp(min=0)
        return self.decode(inputs + self.remaining(remaining), visible(remaining), memory)

    def reveal(self, inputs: Tensor, symbols: Tensor, shown: Tensor, memory: Memory) -> Tensor:
        return torch.where(shown[..., None], self.embed(symbols, memory.slots), inputs)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return self.losses(self.encode(batch), batch["target"], batch["syntax"])

    def losses(self, memory: Memory, target: Tensor, syntax: Tensor) -> dict[str, Tensor]:
        """In nats for each line. Outside training nothing is revealed."""
        hidden = target != PAD
        lengths = hidden.sum(1)
        inputs = self.soft_copy(memory, lengths, target.shape[1])
        if self.training:
            with torch.no_grad():
                guess = self.distribution(self.write(inputs, lengths, memory), memory).argmax(-1)
            mistakes = ((guess != target) & hidden).sum(1)
            # At one fixed ratio, a line with nothing revealed would be a line guessed right, and the network would
            # be overconfident in use, where nothing is ever revealed at first.
            ratios = torch.empty(len(target), device=self.device).uniform_(*_GLANCE_RATIOS).clamp(min=0)
            counts = (mistakes * ratios).round()
            shown = glance(syntax, counts, self.guided_share)
            inputs, hidden = self.reveal(inputs, target, shown, memory), hidden & ~shown
        probabilities = self.distribution(self.write(inputs, lengths, memory), memory)
        return {
            "tokens": (cross_entropy(probabilities, target) * hidden).sum() / len(target),
            "length": F.cross_entropy(self.length_logits(memory), lengths - 1),
        }
