"""What the generator is shown. Each part has a budget of its own, so that a long one cannot crowd out the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from index.languages import LANGUAGES
from index.patch import Patch

LONGEST_BLOCK = 4
Clip = Callable[[str, int, bool], str]
"""Cuts text to a number of tokens, keeping its end if told to and else its start."""


@dataclass(frozen=True)
class Prompt:
    style: Literal["rewrite", "infill", "block"]
    """`rewrite` shows the suspect line, and so stays close to it; `infill` hides it. `block` hides it too, and asks
    for one statement of up to `LONGEST_BLOCK` lines, such as a guard with its body."""
    above: str
    line: str
    """With its indentation."""
    below: str
    failure: str = ""
    test: str = ""
    patch: str = ""
    intent: str = ""
    language: str = "python"

    def question(self, clip: Clip, only_the_line: bool = False) -> str:
        """Parts that every site of a repair shares come first, so that their encoding is shared too."""
        parts = []
        if self.test:
            parts.append(f"This test fails:\n```{self.language}\n{clip(self.test, 120, True)}\n```")
        if self.failure:
            parts.append(f"Error: {clip(self.failure, 70, False)}")
        if self.intent:
            parts.append(f"The reviewer asks: {clip(self.intent, 80, False)}")
        if self.patch:
            parts.append(f"A similar past fix:\n```diff\n{clip(self.patch, 80, False)}\n```")
        missing = "A few lines are missing." if self.style == "block" else "One line is missing."
        if self.style == "rewrite":
            line, task = self.line, "This code has a bug. Write the corrected code."
        else:
            line, task = f"{self.margin}<MISSING LINE>", f"{missing} Write the complete code."
        if only_the_line and self.style == "rewrite":
            task = f"This line has a bug:\n```{self.language}\n{line.strip()}\n```\nReply with only the corrected line."
        elif only_the_line:
            task = f"{missing} Reply with only what is missing."
        code = "\n".join(filter(None, (clip(self.above, 400, True), line, clip(self.below, 400, False))))
        return "\n\n".join([*parts, f"```{self.language}\n{code}\n```\n{task}"])

    def answer(self, clip: Clip) -> str:
        """The start of the reply, up to the suspect line's first character."""
        return "\n".join(filter(None, (f"```{self.language}", clip(self.above, 400, True)))) + f"\n{self.margin}"

    def around(self, clip: Clip) -> tuple[str, str]:
        """For fill-in-the-middle: a plain file on each side of the line, with the other parts as comments."""
        parts = ((self.test, 120, True), (self.failure, 70, False), (self.intent, 80, False), (self.patch, 80, False))
        notes = [f"{self.comment} {line}" for part in parts for line in clip(*part).splitlines()]
        return "\n".join([*notes, clip(self.above, 400, True), self.margin]), f"\n{clip(self.below, 400, False)}\n"

    @property
    def comment(self) -> str:
        return next((each.comment for each in LANGUAGES if each.name == self.language), "//")

    @property
    def margin(self) -> str:
        return self.line[: len(self.line) - len(self.line.lstrip())]


def patch_text(patch: Patch) -> str:
    return "\n".join(
        sign + line for sign, side in (("-", patch.before), ("+", patch.after)) for line in side.splitlines()
    )
