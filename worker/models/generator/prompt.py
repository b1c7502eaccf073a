"""What the generator is shown. Each part has a budget of its own, so that a long one cannot crowd out the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Clip = Callable[[str, int, bool], str]
"""Cuts text to a number of tokens, keeping its end if told to and else its start."""


@dataclass(frozen=True)
class Prompt:
    style: Literal["rewrite", "infill"]
    """`rewrite` shows the suspect line, and so stays close to it; `infill` hides it."""
    above: str
    line: str
    """With its indentation."""
    below: str
    failure: str = ""
    test: str = ""
    patch: str = ""
    intent: str = ""

    def question(self, clip: Clip) -> str:
        """Parts that every site of a repair shares come first, so that their encoding is shared too."""
        parts = []
        if self.test:
            parts.append(f"This test fails:\n```python\n{clip(self.test, 120, True)}\n```")
        if self.failure:
            parts.append(f"Error: {clip(self.failure, 70, False)}")
        if self.intent:
            parts.append(f"The reviewer asks: {clip(self.intent, 80, False)}")
        if self.patch:
            parts.append(f"A similar past fix:\n```diff\n{clip(self.patch, 80, False)}\n```")
        if self.style == "rewrite":
            line, task = self.line, "This code has a bug. Write the corrected code."
        else:
            line, task = f"{self._margin}<MISSING LINE>", "One line is missing. Write the complete code."
        code = "\n".join(filter(None, (clip(self.above, 400, True), line, clip(self.below, 400, False))))
        return "\n\n".join([*parts, f"```python\n{code}\n```\n{task}"])

    def answer(self, clip: Clip) -> str:
        """The start of the reply, up to the suspect line's first character."""
        return "\n".join(filter(None, ("```python", clip(self.above, 400, True)))) + f"\n{self._margin}"

    @property
    def _margin(self) -> str:
        return self.line[: len(self.line) - len(self.line.lstrip())]
