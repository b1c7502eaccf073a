"""Which tokens may continue a line or a block of code, and which end it."""

import textwrap
from collections import defaultdict
from typing import Any

from worker.models.generator.prompt import LONGEST_BLOCK, Prompt
from worker.models.generator.tree import Path


class Spelling:
    def __init__(self, tokenizer: Any) -> None:
        self.pieces: list[str] = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
        self._tokenizer = tokenizer
        marks = (token for text, token in tokenizer.get_added_vocab().items() if "fim_" in text or "file_sep" in text)
        self._stops = {*tokenizer.all_special_ids, *marks}
        self._endings = defaultdict(list, {"": list(self._stops)})
        for token, piece in enumerate(self.pieces):
            if "\n" in piece:
                self._endings[piece.partition("\n")[0]].append(token)

    def ends_line(self, token: int) -> bool:
        """A model may have more outputs than its tokeniser has tokens."""
        return token >= len(self.pieces) or token in self._stops or "\n" in self.pieces[token]

    def endings_like(self, token: int) -> list[int]:
        """The tokens that end a line as this one does, however they begin the next."""
        return self._endings[self.pieces[token].partition("\n")[0]] if "\n" in self.pieces[token] else [token]

    def extends(self, path: Path, token: int) -> bool:
        """Comments and runs of spaces would fill the beam with lines that mean the same."""
        piece = self.pieces[token]
        if "#" not in piece and not piece.isspace():
            return True
        text = self._text(path)
        is_margin = "\n" in text and not text.rpartition("\n")[2].strip()
        return "'" in text or '"' in text or ("#" not in piece and (is_margin or (piece == " " and bool(path))))

    def read(self, prompt: Prompt, path: Path) -> tuple[str, bool]:
        """For a path that has just ended a line: its code, or nothing if that is of no use, and whether more may come.

        A block is one statement: a line, with whatever it opens. Its later lines are indented as if the first were not.
        """
        written = self._text(path)
        if prompt.style != "block":
            line = written.partition("\n")[0].strip()
            return "" if line.startswith("```") else line, False
        is_last = "\n" not in self._text(path[-1:])
        whole, _, begun = (written, "", "") if is_last else written.rpartition("\n")
        first, *rest = lines = textwrap.dedent(prompt.margin + whole.strip()).split("\n")
        is_next = first == prompt.below.strip().partition("\n")[0].strip()
        escapes = any(not line.startswith((" ", "\t", ")", "]", "}")) for line in rest)
        if is_next or escapes or not first[:1].strip() or "```" in written or '"""' in written:
            return "", False
        is_open = lines[-1].endswith(":") or sum(map(whole.count, "([{")) > sum(map(whole.count, ")]}"))
        may_go_on = (is_open or lines[-1][0].isspace()) and len(lines) < LONGEST_BLOCK and not is_last
        # Some tokens hold the next line's margin too, less the space that goes with its first word.
        return "" if is_open else "\n".join(lines), may_go_on and (is_open or not 0 < len(begun) < len(prompt.margin))

    def _text(self, path: Path) -> str:
        return str(self._tokenizer.decode([t for t in path if t < len(self.pieces) and t not in self._stops]))
