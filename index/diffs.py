"""Turns one commit's diff into the small edits worth keeping, and counts why the rest are not."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rapidfuzz.distance import Indel
from unidiff.patch import Hunk, PatchSet

from index.credentials import looks_secret, without_secrets
from index.languages import Language, language_of
from index.tokens import tokenize

MAX_LINES = 12
MAX_COLUMNS = 400
_TARGET = re.compile(rb"^\+\+\+ (.*?)\t?$", re.MULTILINE)
# Removed lines, then added ones. A backslash marks a missing final newline.
_BLOCK = re.compile(r"(?=[-+])(-*)\\?(\+*)")
_QUOTES = bytes.maketrans(b"'", b'"')
_TEST = re.compile(r"(^|/)(tests?|testing)/|(^|/)(test_[^/]*|[^/]*_test\.\w+|tests?\.\w+|conftest\.py)$")


@dataclass(frozen=True)
class Edit:
    """Adjacent changed lines, with their indentation and joined by LF. An insertion has no `before`."""

    path: str
    language: str
    line: int
    """Where `before` starts in the parent commit's file, or which line an insertion goes in front of."""
    before: str
    after: str
    above: str
    below: str
    """The lines around the edit, as they were before it."""
    function: str
    """The line that opens the enclosing function or class, where the diff shows it."""

    @property
    def is_one_line(self) -> bool:
        return bool(self.before and self.after) and "\n" not in self.before and "\n" not in self.after

    @property
    def in_test(self) -> bool:
        return bool(_TEST.search(self.path))


def parse_diff(diff: bytes, context: int, excluded: Callable[[str], str], skipped: Counter[str]) -> Iterator[Edit]:
    """`excluded` gives the reason for leaving a path out, or an empty string."""
    # unidiff misreads several kinds of file header, so it is given the hunks alone.
    for section in (b"\n" + diff).split(b"\ndiff --git ")[1:]:
        header, marker, hunks = section.partition(b"\n@@ ")
        target = _TARGET.search(header)
        path = _unquote(target[1])[2:] if target else ""
        language = language_of(path)
        if reason := _unreadable(header, hunks, language) or excluded(path):
            skipped[reason] += 1
            continue
        assert language
        text = _decode(marker + hunks).replace("\r\n", "\n").replace("\ufeff", "")
        for hunk in PatchSet(f"--- a\n+++ b{text.removesuffix(chr(13))}\n")[0]:
            for edit in _edits(hunk, path, language, context, skipped):
                if reason := _worthless(edit):
                    skipped[reason] += 1
                else:
                    yield edit


def _unreadable(header: bytes, hunks: bytes, language: Language | None) -> str:
    if b" 160000" in header:
        return "submodule"
    if b" 120000" in header:
        return "symbolic link"
    if b"\nBinary files " in header or b"\0" in hunks:
        return "binary or other language"
    if not hunks:
        return "renamed or mode changed"
    return "" if language else "binary or other language"


def _unquote(path: bytes) -> str:
    return _decode(codecs.escape_decode(path[1:-1])[0] if path.startswith(b'"') else path)


def _decode(data: bytes) -> str:
    return data.decode(errors="replace")


def _edits(hunk: Hunk, path: str, language: Language, context: int, skipped: Counter[str]) -> Iterator[Edit]:
    kinds = "".join([line.line_type for line in hunk])
    texts = [line.value.rstrip() for line in hunk]
    old = [text for kind, text in zip(kinds, texts, strict=False) if kind in " -"]
    first = hunk.source_start + (not old)
    secrets = None
    for block in _BLOCK.finditer(kinds):
        position = kinds.count(" ", 0, block.start()) + kinds.count("-", 0, block.start())
        for offset, before, after in _pieces(texts[slice(*block.span(1))], texts[slice(*block.span(2))]):
            if len(before) > MAX_LINES or len(after) > MAX_LINES:
                skipped["long edit"] += 1
                continue
            if secrets is None:
                secrets = looks_secret("\n".join([hunk.section_header, *texts]))
            start, end = position + offset, position + offset + len(before)
            changed = "\n".join(before).strip("\n"), "\n".join(after).strip("\n")
            function = _enclosing([hunk.section_header, *old[:start]], changed[0] or changed[1], language)
            around = "\n".join(old[max(0, start - context) : start]), "\n".join(old[end : end + context]), function
            if secrets and looks_secret("\n".join(changed)):
                skipped["credential"] += 1
            else:
                yield Edit(
                    path, language.name, first + start, *changed, *(map(without_secrets, around) if secrets else around)
                )


def _pieces(removed: list[str], added: list[str]) -> list[tuple[int, list[str], list[str]]]:
    """A block whose lines were each touched up is that many one-line edits."""
    if len(removed) == len(added) > 1:
        pairs = list(zip(removed, added, strict=True))
        alike = all(Indel.normalized_similarity(old.strip(), new.strip()) > 0.6 for old, new in pairs)
        if alike and _bare("".join(removed)) != _bare("".join(added)):
            return [(offset, [old], [new]) for offset, (old, new) in enumerate(pairs)]
    return [(0, removed, added)]


def _enclosing(above: list[str], code: str, language: Language) -> str:
    depth = len(code) - len(code.lstrip())
    for line in reversed(above):
        text = line.lstrip()
        if len(line) - len(text) < depth and text and text[0] not in ")#":
            if re.match(language.definition, line):
                return text[:MAX_COLUMNS]
            depth = len(line) - len(text)
    return ""


def _worthless(edit: Edit) -> str:
    both = f"{edit.before}\n{edit.after}"
    whole = f"{both}\n{edit.above}\n{edit.below}"
    if len(whole) > MAX_COLUMNS and max(map(len, whole.split("\n"))) > MAX_COLUMNS:
        return "long line"
    if "\ufffd" in both:
        return "not UTF-8"
    maybe_same = _bare(edit.before) == _bare(edit.after)
    if maybe_same and _meaning(edit.before) == _meaning(edit.after) and not _changes_block(edit):
        return "formatting or comment"
    return ""


def _changes_block(edit: Edit) -> bool:
    """Whether statements moved into or out of a block, while the indented code above them stayed where it was."""
    before, after = (len(side) - len(side.lstrip(" ")) for side in (edit.before, edit.after))
    previous = edit.above.rstrip().rpartition("\n")[2]
    statements = previous.startswith(" ") and previous[-1] not in ",([{\\" and not edit.before.endswith(",")
    balanced = previous.count("(") == previous.count(")") and edit.before.count("(") == edit.before.count(")")
    moved = (
        abs(before - after) == 4 and edit.before.split() == edit.after.split() and "\t" not in edit.before + edit.after
    )
    return moved and statements and balanced and bool(tokenize(edit.before))


def _bare(code: str) -> bytes:
    """Without anything that might be layout or a comment. Where these differ, tokens need not be compared."""
    return (re.sub("#.*", "", code) if "#" in code else code).encode().translate(_QUOTES, b" \t\f\n\\(),")


def _meaning(code: str) -> list[str]:
    """The tokens, without what a formatter changes: quotes, trailing commas, and brackets that only wrap lines."""
    if "\n" in code:
        code = re.sub(r",(?=\s*\n\s*[)\]}])", "", code)
        code = re.sub(r" \(\n(.*?)\n\s*\)", r" \1", code, flags=re.DOTALL)
    return [token.text.replace("'", '"') for token in tokenize(code) if token.text != "\\"]
