"""One repository's vectors: a faiss index of its code and one of its words, both following the database."""

import hashlib
import os
import struct
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import faiss
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from sqlalchemy import Engine, select

from index.history import Stop, never
from index.schema import Repository, StoredPatch
from index.search.encoders import CODE, WORDS, Encoder, Vectors, code_of, words_of

EXACT_UP_TO = 30_000
# Many intents score almost alike, and eight bits cannot put them in order.
_PRECISION = {CODE: "SQ8", WORDS: "SQfp16"}
_BATCH = 1500
_SHORTLIST = 600
_SHORTLISTED_SHARE = 0.0025
_MOST_UNSAVED = 4000
# The count of vectors, then the serial and fingerprint of the last patch. A checksum follows.
_TRAILER = struct.Struct("<3q")
_CHECKSUM_BYTES = 4


class _Embedded(NamedTuple):
    serial: int
    fingerprint: int
    before: str
    after: str
    above: str
    intent: str
    function: str


class VectorIndex:
    """A patch's serial is its position. One that is gone keeps its place, and is dropped when its row is not found."""

    def __init__(self, engine: Engine, repository: int, folder: Path, encoder: Encoder) -> None:
        self._engine, self._repository, self.encoder = engine, repository, encoder
        self._path = folder / f"{hashlib.sha256(encoder.name.encode()).hexdigest()[:16]}.faiss"
        self._lock = threading.Lock()
        self._indexes: list[Any] = []
        self._last = (-1, 0)
        self._saved: int | None = None

    def is_behind(self, serial: int) -> bool:
        """Whether the file lacks so many patches that writing it again is worth more than embedding them each time."""
        saved = self._saved
        if saved is None:
            saved = 0
            with suppress(OSError), self._path.open("rb") as file:
                file.seek(-_TRAILER.size - _CHECKSUM_BYTES, os.SEEK_END)
                saved = _TRAILER.unpack(file.read(_TRAILER.size))[0]
        return not 0 <= serial - saved <= min(saved // 20, _MOST_UNSAVED)

    def refresh(self, serial: int, stop: Stop = never) -> None:
        """Embed the patches that are new since last time, whoever wrote them, up to the repository's `serial`."""
        with self._lock, _one_thread(), self._engine.connect() as connection:
            if not self._indexes and not self._load():
                self._indexes = [faiss.IndexFlatIP(self.encoder.size) for _ in (CODE, WORDS)]
                self._saved = 0
            patch = StoredPatch
            query = select(*(getattr(patch, name) for name in _Embedded._fields))
            while (start := self._indexes[CODE].ntotal) < serial and not stop():
                end = min(serial, start + _BATCH)
                wanted = query.where(patch.repository == self._repository, patch.serial.between(start, end - 1))
                self._add(list(map(_Embedded._make, connection.execute(wanted).all())), start, end)

    def save(self) -> None:
        with self._lock:
            count = self._indexes[CODE].ntotal if self._indexes else 0
            if not self._indexes or not self.is_behind(count):
                return
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self._path.parent / "lock"):
                draft = self._path.with_suffix(".draft")
                with draft.open("wb") as file:
                    for index in self._indexes:
                        faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]
                    file.write(_TRAILER.pack(count, *self._last))
                checksum = _checksum(draft, draft.stat().st_size)
                with draft.open("ab") as file:
                    file.write(checksum)
                draft.replace(self._path)
            self._saved = count

    def nearest(self, kind: int, query: Vectors, count: int) -> NDArray[np.int64]:
        with self._lock, _one_thread():
            index = self._indexes[kind]
            if isinstance(index, faiss.IndexRefine):
                index.k_factor = max(2, _SHORTLIST / count, index.ntotal * _SHORTLISTED_SHARE / count)
            serials: NDArray[np.int64] = index.search(query[None], count)[1][0]
            return serials[serials >= 0]

    def cosines(self, kind: int, query: Vectors, serials: NDArray[np.int64]) -> Vectors:
        with self._lock:
            cosines: Vectors = self._indexes[kind].reconstruct_batch(serials) @ query
            return cosines

    def _add(self, rows: list[_Embedded], start: int, end: int) -> None:
        vectors = np.zeros((2, end - start, self.encoder.size), np.float32)
        if rows:
            places = [row.serial - start for row in rows]
            vectors[CODE, places] = self.encoder.code(*zip(*map(code_of, rows), strict=True))
            texts = [words_of(row) for row in rows]
            distinct = {text: i for i, text in enumerate(dict.fromkeys(texts))}
            vectors[WORDS, places] = self.encoder.words(list(distinct))[[distinct[text] for text in texts]]
            self._last = max((row.serial, row.fingerprint) for row in rows)
        for kind, index in enumerate(self._indexes):
            index.add(vectors[kind])
            if index.ntotal > EXACT_UP_TO and isinstance(index, faiss.IndexFlat):
                self._indexes[kind] = _compress(index, _PRECISION[kind])

    def _load(self) -> bool:
        """False where the file is missing, damaged, or ahead of a database that was restored from a backup."""
        with suppress(OSError), self._path.open("rb") as file:
            size = self._path.stat().st_size - _CHECKSUM_BYTES
            file.seek(max(size, 0))
            if file.read() != _checksum(self._path, size):
                return False
            file.seek(0)
            reader = faiss.PyCallbackIOReader(file.read)  # type: ignore[attr-defined]
            indexes = [faiss.read_index(reader) for _ in (CODE, WORDS)]
            last = _TRAILER.unpack(file.read(_TRAILER.size))[1:]
            query = select(StoredPatch.fingerprint).filter_by(repository=self._repository, serial=last[0])
            with self._engine.connect() as connection:
                serial = connection.scalar(select(Repository.serial).filter_by(id=self._repository)) or 0
                if indexes[CODE].ntotal <= serial and connection.scalar(query) in (last[1], None):
                    self._indexes, self._last, self._saved = indexes, last, indexes[CODE].ntotal
        return bool(self._indexes)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Waking threads costs our small calls more than it saves, above all while git or tests keep the cores busy."""
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


def _compress(exact: Any, precision: str) -> Any:
    """Four-bit codes are scanned for a shortlist, which more precise ones then put in order."""
    vectors = exact.reconstruct_n()
    index: Any = faiss.index_factory(exact.d, f"PQ{exact.d // 2}x4fs,Refine({precision})", faiss.METRIC_INNER_PRODUCT)
    index.train(vectors[:: len(vectors) // 1000])
    # The precise codes clip whatever lies outside the range that they were shown, so they are shown everything.
    index.refine_index.train(vectors)
    index.add(vectors)
    return index


def _checksum(path: Path, size: int) -> bytes:
    value = 0
    with path.open("rb") as file:
        while size > 0 and (chunk := file.read(min(size, 1 << 20))):
            value, size = zlib.crc32(chunk, value), size - len(chunk)
    return value.to_bytes(_CHECKSUM_BYTES)
