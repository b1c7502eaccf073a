"""Ranks one repository's patches against a query."""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from sqlalchemy import Engine, select

from index.patch import Hit, Patch
from index.schema import StoredPatch
from index.search.encoders import Encoder, Vectors
from index.search.vectors import CODE, WORDS, VectorIndex, code_of, words_of

_COLUMNS = [getattr(StoredPatch, field.name) for field in fields(Patch) if field.name != "repository"]
_WIDEST = 5000


@dataclass(frozen=True)
class Query:
    line: str = ""
    function: str = ""
    intent: str = ""
    language: str | None = None
    to_replay: bool = False
    """Asks for one-line patches, however distant: replaying them will show which fit."""


class Part(NamedTuple):
    kind: int
    text: str
    vector: Vectors
    weight: float
    leads: bool
    """Whether its neighbours are candidates. The function alone only reorders the line's."""


def encode(query: Query, encoder: Encoder) -> list[Part]:
    line, intent = query.line.strip(), query.intent.strip()
    name = query.function.strip().partition("\n")[0].partition("(")[0]
    parts = [Part(CODE, line, encoder.code([line], [line])[0], 1.0, True)] if line else []
    if words := f"{intent}\n{name}".strip():
        parts.append(Part(WORDS, words, encoder.words([words])[0], 0.35 if intent else 0.1, bool(intent or not line)))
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
            hits, exhausted = self._search(query, parts, count)
            # Many of the nearest may be filtered out, or be one edit made in many places.
            hits = best(hits, limit)
            if exhausted or count > _WIDEST or len(hits) >= (limit / 2 if query.to_replay else limit):
                return hits
            count *= 4

    def _search(self, query: Query, parts: list[Part], count: int) -> tuple[list[Hit], bool]:
        """The matches among the nearest `count`, and whether looking further is pointless."""
        serials = np.unique([self.vectors.nearest(part.kind, part.vector, count) for part in parts if part.leads])
        if not len(serials):
            return [], True
        cosines = np.stack([self.vectors.cosines(part.kind, part.vector, serials) for part in parts], axis=1)
        scores = np.average(cosines, axis=1, weights=[part.weight for part in parts]).clip(0, 1).tolist()
        place = {serial: i for i, serial in enumerate(serials.tolist())}
        wanted = select(StoredPatch.serial, *_COLUMNS).filter_by(repository=self.repository)
        if query.language:
            wanted = wanted.filter_by(language=query.language)
        if query.to_replay:
            wanted = wanted.where(StoredPatch.is_one_line())
        with self.engine.connect() as connection:
            rows = connection.execute(wanted.where(StoredPatch.serial.in_(place)).order_by(StoredPatch.serial)).all()
        hits = []
        for serial, *columns in rows:
            patch, i = Patch(*[*columns, self.name]), place[serial]
            if query.to_replay or self._matches(patch, parts, cosines[i]):
                hits.append(Hit(patch, scores[i]))
        return hits, len(serials) < count or len(hits) < len(rows)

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
