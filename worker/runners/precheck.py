"""Rejects candidates that plainly cannot compile, which saves starting the compiler."""

import re
from functools import lru_cache
from posixpath import dirname

from index.languages import PYTHON, language_of
from index.parsing.nodes import parse
from index.tokens import tokenize
from worker.sandbox.snapshot import Snapshot


class Precheck:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._original = lru_cache(maxsize=64)(self._read)

    def passes(self, path: str, content: bytes, mending: bool) -> bool:
        """When `mending` a file that does not compile, a candidate has to leave fewer syntax errors than there were."""
        language = language_of(path)
        if not language or language.parses or path not in self._snapshot.files:
            return True
        errors, lines, names = self._original(path)
        if (left := _syntax_errors(content, path)) and left > errors - mending:
            return False
        if not language.declares_nearby:
            return True
        new = "\n".join(line.decode(errors="replace") for line in content.splitlines() if line not in lines)
        texts = ["", *(token.text for token in tokenize(new, language) if token.kind != "string"), ""]
        for before, name, after in zip(texts, texts[1:], texts[2:], strict=False):
            variable = re.fullmatch(r"[a-z]\w*", name) and before not in (".", "::") and after not in ("::", "!", ":")
            known = name in names or name in language.builtins or name in language.keywords
            if variable and not known and texts.count(name) == 1:
                return False
        return True

    def _read(self, path: str) -> tuple[int, set[bytes], set[str]]:
        content, suffix = self._snapshot.read(path), path[path.rindex(".") :]
        beside = (other for other in self._snapshot.files if other.endswith(suffix) and dirname(other) == dirname(path))
        text = b"\n".join(map(self._snapshot.read, beside)).decode(errors="replace")
        return _syntax_errors(content, path), set(content.splitlines()), set(re.findall(r"\w+", text))


def _syntax_errors(content: bytes, path: str) -> int:
    count, stack = 0, [parse(content, language_of(path) or PYTHON).root_node]
    while stack:
        if (node := stack.pop()).has_error:
            count += node.is_error or not any(child.has_error for child in node.children)
            stack += node.children
    return count
