"""What a patch may do for a formatter, a linter or a type checker, none of which knows what the code is meant to do."""

import re
from collections import Counter
from collections.abc import Sequence

from index.languages import language_of
from index.languages.language import words
from index.parsing.difference import Difference, is_literal
from index.parsing.meaning import behaviour, content
from index.parsing.source import Source
from worker.contract.check import Finding
from worker.contract.patch import Change
from worker.validate.guards.revision import Revision

_SILENCING = re.compile(
    r"type:\s*ignore|noqa|(pyright|mypy|ruff|pylint|flake8):|no_type_check|@ts-|eslint-disable|biome-ignore|nolint"
    r"|@SuppressWarnings|#!?\[(allow|expect)\(|lint:ignore|\bas (any|unknown|never)\b|fmt: *(off|skip)|prettier-ignore"
    r"|isort: *(skip|off)|rustfmt::skip|codespell:ignore"
)
_ANYTHING = words("Any any object Object unknown never cast interface")
_ANNOTATIONS = ("type", "type_annotation")


def changes_more_than_layout(change: Change) -> str | None:
    reason = f"changes more than the layout of {change.path}"
    if change.before is None or change.after is None:
        return reason
    before, after = (Source.decode(change.path, each) for each in (change.before, change.after))
    old, new = (each.decode(errors="replace") for each in (change.before, change.after))
    if len(_SILENCING.findall(new)) > len(_SILENCING.findall(old)):
        return "silences the checker"
    if language_of(change.path) and before and after:
        return None if content(before) == content(after) else reason
    # Formatters of prose and settings also change quotes, bullets, case and the order of keys.
    old_words, new_words = (Counter(re.findall(r"[^\W\d_]+", each.lower())) for each in (old, new))
    return None if old_words == new_words else reason


def silences(revision: Revision, complaints: str) -> str | None:
    """By a comment, a cast, a vaguer type or less code."""
    gained = revision.difference.gained
    more_comments = len(_SILENCING.findall(revision.new_code)) > len(_SILENCING.findall(revision.old_code))
    casts = revision.nodes("as_expression", "non_null_expression", "type_assertion")
    vague = [
        word
        for word in _ANYTHING.intersection(gained)
        if word not in complaints and f"{word}(" not in revision.new_code
    ]
    annotated, annotations = revision.nodes(*_ANNOTATIONS)
    outermost = [
        sum(not node.parent or node.parent.type != "type_parameter" for node in side)
        for side in (annotated, annotations)
    ]
    unannotated = outermost[1] < outermost[0] and not re.search(
        r"unused|not used|never|infer|Optional|Union|\|", complaints
    )
    is_silenced = more_comments or len(casts[1]) > len(casts[0]) or vague or gained["cast"] or unannotated
    return "silences the checker" if is_silenced else None


def changes_behaviour(revision: Revision, findings: Sequence[Finding]) -> str | None:
    """Only a line that cannot run as it stands may come to do something else, and it may not just go."""
    before, reason = revision.before, "changes what the code does"
    own = [each for each in findings if each.path == before.path]
    if any(each.is_syntax_error for each in own):
        return reason if _operands(revision.difference.lost) > 1 else None
    crashing = {each.line for each in own if each.is_crash}
    mending = [edit for edit in revision.edits if crashing.intersection(range(edit.first, edit.stop))]
    for edit in mending:
        change = Difference(before.text(edit.first, edit.stop - 1), "\n".join(edit.lines), before.language)
        if _operands(change.lost) > _operands(change.gained):
            return reason
    return None if behaviour(Source(before.path, before.apply(mending))) == behaviour(revision.after) else reason


def _operands(tokens: Counter[str]) -> int:
    return sum(count for token, count in tokens.items() if token.isidentifier() or is_literal(token))
