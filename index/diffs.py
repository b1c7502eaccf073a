"""Turns one commit's diff into the small edits worth keeping, and counts why the rest are not."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from rapidfuzz.distance import Indel

from index.credentials import looks_secret, without_secrets
from index.languages import LANGUAGES, Language, language_of
from index.tokens import tokenize

MAX_LINES = 12
MAX_INSERTED = 3
MAX_COLUMNS = 400
MAX_FUNCTION = 3000
_MAX_FUNCTION_LINES = 80
# A line that starts with one of these ends no block, however far left it stands.
_CONTINUING = (")", "]", "{")
_TARGET = re.compile(rb"^\+\+\+ (.*?)\t?$", re.MULTILINE)
_RANGES = re.compile(r"-(\d+)\S* \S+ @@ ?(.*)")
_BLOCK = re.compile(r"-+\+*|\++")
_NO_FINAL_NEWLINE = "\n\\ No newline at end of file"
_QUOTES = bytes.maketrans(b"'", b'"')
_TEST_FOLDER = re.compile(r"(^|/)(tests?|testing|__tests__)/")
_COMMENTS = {language: re.compile(f"{re.escape(language.comment)}.*") for language in LANGUAGES}


@dataclass(frozen=True, slots=True)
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
    function_source: str = ""
    """That function as it was, from its opening line, cut to `MAX_FUNCTION` characters."""

    @property
    def is_one_line(self) -> bool:
        return bool(self.before and self.after) and "\n" not in self.before and "\n" not in self.after

    @property
    def is_insertion(self) -> bool:
        """Whether this only adds lines, and few enough to be proposed elsewhere."""
        return not self.before and self.after.count("\n") < MAX_INSERTED

    @property
    def in_test(self) -> bool:
        return _is_test(self.path)


def parse_diff(diff: bytes, context: int, excluded: Callable[[str], str], skipped: Counter[str]) -> Iterator[Edit]:
    """`excluded` gives the reason for leaving a path out, or an empty string."""
    # unidiff is not used: it misreads several kinds of file header, and its object for each line costs more than git.
    for section in (b"\n" + diff).split(b"\ndiff --git ")[1:]:
        header, _, hunks = section.partition(b"\n@@ ")
        target = _TARGET.search(header)
        path = _unquote(target[1])[2:] if target else ""
        language = language_of(path)
        if reason := _unreadable(header, hunks, language) or excluded(path):
            skipped[reason] += 1
            continue
        assert language
        text = _decode(hunks).replace("\ufeff", "").replace(_NO_FINAL_NEWLINE, "")
        for hunk in text.split("\n@@ "):
            yield from _edits(hunk, path, language, context, skipped)


@lru_cache(1 << 12)
def _is_test(path: str) -> bool:
    language = language_of(path)
    return bool(_TEST_FOLDER.search(path) or (language and re.search(language.tests, path)))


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


def _edits(hunk: str, path: str, language: Language, context: int, skipped: Counter[str]) -> Iterator[Edit]:
    heading, *lines = hunk.split("\n")
    ranges = _RANGES.match(heading)
    assert ranges
    old = [line[1:].rstrip() for line in lines if line[0] != "+"]
    first = int(ranges[1]) + (not old)
    functions = _Functions(ranges[2].rstrip(), old, language)
    edits = []
    additions = 0
    for block in _BLOCK.finditer("".join([line[0] for line in lines])):
        position, removals = block.start() - additions, block[0].count("-")
        added = [line[1:].rstrip() for line in lines[block.start() + removals : block.end()]]
        additions += len(added)
        for offset, removed, after in _pieces(old[position : position + removals], added, language):
            if len(removed) > MAX_LINES or len(after) > MAX_LINES:
                skipped["long edit"] += 1
                continue
            start, end = position + offset, position + offset + len(removed)
            changed = "\n".join(removed).strip("\n"), "\n".join(after).strip("\n")
            around = "\n".join(old[max(0, start - context) : start]), "\n".join(old[end : end + context])
            function = functions.around(start, changed[0] or changed[1], replaced=bool(changed[0]))
            edit = Edit(path, language.name, first + start, *changed, *around, *function)
            if reason := _worthless(edit, language):
                skipped[reason] += 1
            else:
                edits.append(edit)
    # Edits in one function share its source, which is read once.
    kept = {text for edit in edits for text in (edit.before, edit.after, edit.above, edit.below, edit.function_source)}
    if not edits or not looks_secret("\n".join(kept)):
        yield from edits
        return
    for edit in edits:
        if looks_secret(f"{edit.before}\n{edit.after}"):
            skipped["credential"] += 1
        else:
            above, below, function_source = map(without_secrets, (edit.above, edit.below, edit.function_source))
            opening = without_secrets(edit.function)
            yield replace(edit, above=above, below=below, function=opening, function_source=function_source)


def _pieces(removed: list[str], added: list[str], language: Language) -> list[tuple[int, list[str], list[str]]]:
    """A block whose lines were each touched up is that many one-line edits."""
    if len(removed) == len(added) > 1:
        pairs = list(zip(removed, added, strict=True))
        alike = all(Indel.normalized_similarity(old.strip(), new.strip()) > 0.6 for old, new in pairs)
        if alike and _bare("\n".join(removed), language) != _bare("\n".join(added), language):
            return [(offset, [old], [new]) for offset, (old, new) in enumerate(pairs)]
    return [(0, removed, added)]


class _Functions:
    """The functions in a hunk, told by indentation. Git widens each hunk to the definitions on either side."""

    def __init__(self, heading: str, lines: list[str], language: Language) -> None:
        # The heading is the last definition above the hunk.
        self._lines = [heading, *lines]
        self._opens = re.compile(language.definition).match
        self._continuing = (*_CONTINUING, language.comment)
        self._sources: dict[int, tuple[str, str]] = {}
        self._searched: dict[str, tuple[int, int]] = {}

    def around(self, position: int, code: str, replaced: bool) -> tuple[str, str]:
        """The opening line and the source of the function that `code` stands in, or opens."""
        number = position + 1
        if self._opens(first := code.partition("\n")[0]):
            return self._source(self._lines.index(first, number)) if replaced else ("", "")
        while (indentation := margin(code)) and (number := self._outside(number, indentation)) >= 0:
            code = self._lines[number]
            if self._opens(code):
                return self._source(number)
        return "", ""

    def _outside(self, start: int, indentation: str) -> int:
        """The nearest line above `start` that is indented less. A long block is walked once, however many its edits."""
        searched, found = self._searched.get(indentation, (0, -1))
        if start < searched:
            searched, found = 0, -1
        for number in range(start - 1, searched - 1, -1):
            line = self._lines[number]
            if line and not line.startswith(indentation) and not line.lstrip().startswith(self._continuing):
                found = number
                break
        self._searched[indentation] = start, found
        return found

    def _source(self, number: int) -> tuple[str, str]:
        if number not in self._sources:
            opening, *rest = self._lines[number : number + _MAX_FUNCTION_LINES]
            indentation = margin(opening)
            inside = tuple([indentation + start for start in (" ", "\t", "}", *self._continuing)])
            length = next((n for n, line in enumerate(rest) if line and not line.startswith(inside)), len(rest))
            source = "\n".join([opening, *rest[:length]])
            if len(source) > MAX_FUNCTION:
                source = source[:MAX_FUNCTION].rpartition("\n")[0]
            opening = opening.lstrip()[:MAX_COLUMNS]
            self._sources[number] = opening, source.rstrip() or opening
        return self._sources[number]


def margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _worthless(edit: Edit, language: Language) -> str:
    both = f"{edit.before}\n{edit.after}"
    whole = f"{both}\n{edit.above}\n{edit.below}"
    if len(whole) > MAX_COLUMNS and max(map(len, whole.split("\n"))) > MAX_COLUMNS:
        return "long line"
    if "\ufffd" in both:
        return "not UTF-8"
    before, after = edit.before.strip(), edit.after.strip()
    if before != after and (
        _bare(before, language) != _bare(after, language) or _meaning(before, language) != _meaning(after, language)
    ):
        return ""
    return "" if language.indented and _changes_block(edit) else "formatting or comment"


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


def _bare(code: str, language: Language) -> bytes:
    """Without anything that might be layout or a comment. Where these differ, tokens need not be compared."""
    code = _COMMENTS[language].sub("", code) if language.comment in code else code
    return code.encode().translate(_QUOTES, b" \t\f\n\\(),")


def _meaning(code: str, language: Language) -> list[str]:
    """The tokens, without what a formatter changes: quotes, trailing commas, and brackets that only wrap lines."""
    if "\n" in code:
        code = re.sub(r",(?=\s*\n\s*[)\]}])", "", code)
        code = re.sub(r" \(\n(.*?)\n\s*\)", r" \1", code, flags=re.DOTALL)
    texts = [match[0] for match in language.lexer.finditer(code) if match.lastgroup != "comment"]
    return [text if language.characters else text.replace("'", '"') for text in texts if text != "\\"]
