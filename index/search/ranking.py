"""Ranks one repository's patches against a query."""

import re
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from sqlalchemy import Engine, select

from index.patch import Hit, Patch
from index.schema import StoredCommit, StoredPatch
from index.search.encoders import CODE, WORDS, Encoder, Vectors, code_of, words_of
from index.store import function_sources

# A dataclass resolves the lazy imports in its annotations, and faiss is slow to import.
if TYPE_CHECKING:
    from index.search.vectors import VectorIndex

_COLUMNS = [
    getattr(StoredPatch, each.name) for each in fields(Patch) if each.name not in ("repository", "function_source")
]
_NAME = re.compile(r"\w+")
_FUNCTION_LINES = 12
# How much of a score is the likeness of the two functions: beside a line or an intent, and alone.
_FUNCTION_SHARE = 0.15
_FUNCTION_ALONE = 0.7
_WIDEST = 2000


@dataclass(frozen=True)
class Query:
    line: str = ""
    function: str = ""
    """The enclosing function's source, from its first line."""
    intent: str = ""
    language: str | None = None
    shape: str | None = None
    """Asks for patches of one shape, however distant: replaying them will show which fit."""


class Part(NamedTuple):
    kind: int
    text: str
    vector: Vectors
    weight: float
    leads: bool
    """Whether its neighbours are candidates. Beside a line, the function's name only reorders the line's."""


def encode(query: Query, encoder: Encoder) -> list[Part]:
    line, intent = query.line.strip(), query.intent.strip()
    name = query.function.strip().partition("\n")[0].partition("(")[0]
    parts = [Part(CODE, line, encoder.code([line], [line])[0], 1.0, True)] if line else []
    if words := f"{intent}\n{name}".strip():
        parts.append(Part(WORDS, words, encoder.words([words])[0], 0.35 if intent else 0.1, bool(intent or not line)))
    if not line and not intent:
        # Patches to this function, or to one like it, changed lines like its own. The longest say the most.
        body = dict.fromkeys(filter(None, map(str.strip, query.function.strip().split("\n")[1:])))
        lines = sorted(body, key=len, reverse=True)[:_FUNCTION_LINES]
        vectors = encoder.code(lines, lines) if lines else ()
        parts += [Part(CODE, text, vector, 0.1 / len(lines), True) for text, vector in zip(lines, vectors, strict=True)]
    return parts


@dataclass(frozen=True)
class Shelf:
    """One repository's patches and their vectors."""

    engine: Engine
    repository: int
    name: str
    vectors: VectorIndex

    def search(self, query: Query, parts: list[Part], limit: int) -> list[Hit]:
        count = 2 * limit + 10
        while True:
            keys, exhausted = self._search(query, parts, count)
            # Many of the nearest may be filtered out, or be one edit made in many places.
            hits = best(list(keys), 3 * limit + 10 if query.function and not query.shape else limit)
            if exhausted or count > _WIDEST or len(hits) >= (limit / 2 if query.shape else limit):
                break
            count *= 4
        return hits if query.shape else best(self._with_functions(query, {hit: keys[hit] for hit in hits}), limit)

    def _with_functions(self, query: Query, keys: dict[Hit, int]) -> list[Hit]:
        """Adds each patch's function, and scores it by the names that it shares with the query's."""
        wanted = select(StoredCommit.sha, StoredCommit.functions).filter_by(repository=self.repository)
        with self.engine.connect() as connection:
            rows = connection.execute(wanted.where(StoredCommit.sha.in_({hit.patch.commit for hit in keys})))
            sources = {sha: function_sources(packed) for sha, packed in rows}
        asked = set(_NAME.findall(query.function))
        share = _FUNCTION_SHARE if query.line.strip() or query.intent.strip() else _FUNCTION_ALONE
        hits = []
        for hit, key in keys.items():
            source, score = sources.get(hit.patch.commit, {}).get(key, ""), hit.score
            if asked:
                names = set(_NAME.findall(source))
                score += share * (len(asked & names) / len(asked | names) - score)
            hits.append(Hit(replace(hit.patch, function_source=source), score))
        return hits

    def _search(self, query: Query, parts: list[Part], count: int) -> tuple[dict[Hit, int], bool]:
        """The matches among the nearest `count`, with their functions' keys, and whether that is all."""
        leading = [part for part in parts if part.leads]
        # A function's many lines share the count, which keeps the list of serials within what a query can hold.
        count = count if len(leading) <= 2 else count // 4
        serials = np.unique([self.vectors.nearest(part.kind, part.vector, count) for part in leading])
        if not len(serials):
            return {}, True
        cosines = np.stack([self.vectors.cosines(part.kind, part.vector, serials) for part in parts], axis=1)
        scores = np.average(cosines, axis=1, weights=[part.weight for part in parts]).clip(0, 1).tolist()
        place = {serial: i for i, serial in enumerate(serials.tolist())}
        wanted = select(StoredPatch.serial, StoredPatch.function_key, *_COLUMNS).filter_by(repository=self.repository)
        if query.language:
            wanted = wanted.filter_by(language=query.language)
        if query.shape:
            wanted = wanted.filter_by(shape=query.shape)
        with self.engine.connect() as connection:
            rows = connection.execute(wanted.where(StoredPatch.serial.in_(place)).order_by(StoredPatch.serial)).all()
        hits, distant = {}, False
        for serial, key, *columns in rows:
            patch, i = Patch(*[*columns, self.name]), place[serial]
            if query.shape or self._matches(patch, parts, cosines[i]):
                hits[Hit(patch, scores[i])] = key
            else:
                distant = True
        return hits, distant or len(serials) < count

    def _matches(self, patch: Patch, parts: list[Part], cosines: Vectors) -> bool:
        texts = {CODE: code_of(patch)[0], WORDS: words_of(patch)}
        return any(
            part.leads and self.vectors.encoder.related(part.text, texts[part.kind], cosine)
            for part, cosine in zip(parts, cosines, strict=True)
        )


def best(hits: list[Hit], limit: int) -> list[Hit]:
    """The highest scores, with an edit that was made in many places shown once."""
    distinct: dict[tuple[str, str], Hit] = {}
    for hit in sorted(hits, key=lambda hit: -hit.score):
        distinct.setdefault((hit.patch.before.strip(), hit.patch.after.strip()), hit)
    return list(distinct.values())[:limit]
