"""Ranks one repository's patches against a query."""

from dataclasses import dataclass, fields

import numpy as np
from sqlalchemy import Engine, select

from index.patch import Hit, Patch
from index.schema import StoredPatch
from index.search.encoders import Encoder, stems
from index.search.vectors import CODE, WORDS, VectorIndex, code_of, words_of

_COLUMNS = [getattr(StoredPatch, field.name) for field in fields(Patch) if field.name != "repository"]
_WIDEST = 5000


class Query:
    def __init__(self, encoder: Encoder, line: str, function: str, intent: str, language: str | None) -> None:
        self.encoder, self.language = encoder, language
        opening = function.strip().partition("\n")[0]
        self.function = stems(opening)
        self.line = line.strip()
        self.words = f"{intent}\n{opening.partition('(')[0]}".strip()
        self.parts = {}
        if self.line:
            self.parts[CODE] = (encoder.code([self.line], [self.line])[0], 1.0)
        if self.words:
            self.parts[WORDS] = (encoder.words([self.words])[0], 0.35 if intent else 0.1)


@dataclass(frozen=True)
class Shelf:
    """One repository's patches and their vectors."""

    engine: Engine
    repository: int
    name: str
    vectors: VectorIndex

    def search(self, query: Query, limit: int) -> list[Hit]:
        count = 2 * limit + 10
        while True:
            hits, exhausted = self._search(query, count)
            if len(hits) >= limit or exhausted or count > _WIDEST:
                return hits
            count *= 4

    def _search(self, query: Query, count: int) -> tuple[list[Hit], bool]:
        """The matches among the nearest `count`, and whether looking further is pointless."""
        leading = [kind for kind, (_, weight) in query.parts.items() if weight > 0.1 or len(query.parts) == 1]
        serials = np.unique([self.vectors.nearest(kind, query.parts[kind][0], count) for kind in leading])
        if not len(serials):
            return [], True
        cosines = {kind: self.vectors.cosines(kind, vector, serials) for kind, (vector, _) in query.parts.items()}
        total = sum(weight for _, weight in query.parts.values())
        scores = sum(cosines[kind] * weight for kind, (_, weight) in query.parts.items()) / total
        place = {serial: i for i, serial in enumerate(serials.tolist())}
        wanted = select(StoredPatch.serial, *_COLUMNS).where(
            StoredPatch.repository == self.repository, StoredPatch.serial.in_(place)
        )
        if query.language:
            wanted = wanted.where(StoredPatch.language == query.language)
        with self.engine.connect() as connection:
            rows = connection.execute(wanted.order_by(StoredPatch.serial)).all()
        hits = []
        for serial, *columns in rows:
            patch, i = Patch(*columns, repository=self.name), place[serial]
            texts = {CODE: (query.line, code_of(patch)[0]), WORDS: (query.words, words_of(patch))}
            if any(query.encoder.related(*texts[kind], cosines[kind][i]) for kind in leading):
                hits.append(Hit(patch, min(1.0, max(0.0, float(scores[i])))))  # type: ignore[index]
        return hits, len(serials) < count or len(hits) < len(rows)


def best(hits: list[Hit], limit: int) -> list[Hit]:
    """The highest scores, with an edit that was made in many places shown once."""
    distinct: dict[tuple[str, str], Hit] = {}
    for hit in sorted(hits, key=lambda hit: -hit.score):
        distinct.setdefault((hit.patch.before.strip(), hit.patch.after.strip()), hit)
    return list(distinct.values())[:limit]
