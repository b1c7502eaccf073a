"""Turns code and plain words into unit vectors."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

CODE, WORDS = 0, 1
"""The two vectors that a patch has."""
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_ENDING = re.compile(r"(?<=\w{3})(ing|ed|es|e|s)$")
_STOP_WORDS = frozenset("a an and are as at be by def for from in is it of on or py self that the this to with".split())  # noqa: SIM905
_SYNTAX = "and as assert def elif else except for from if import in is not or raise return while"
_PROBES = np.array([pow(0x9E3779B1, n, 1 << 32) for n in range(1, 5)], np.uint32)
_MAX_CHARACTERS = 240
_IS_WORD = np.array([chr(byte).isalnum() or byte == ord("_") or byte > 127 for byte in range(256)])
_BEFORE_EQUALS = np.array([byte in b"-+*/<>=!" for byte in range(256)])


def code_of(patch: Any) -> tuple[str, str]:
    """An insertion is found by the line that it follows."""
    if patch.before:
        return patch.before, patch.after
    anchor = patch.above.rstrip().rpartition("\n")[2]
    return anchor, anchor


def words_of(patch: Any) -> str:
    return f"{patch.intent}\n{patch.function.partition('(')[0]}"


class Encoder(Protocol):
    name: str
    """Vectors are kept under this name, so it changes whenever they would."""
    size: int

    def code(self, before: Sequence[str], after: Sequence[str]) -> Vectors:
        """A query is its own `after`."""

    def words(self, texts: Sequence[str]) -> Vectors: ...

    def related(self, query: str, text: str, cosine: float) -> bool:
        """Whether a neighbour is a match, and not merely the nearest thing there is."""


class EditEncoder:
    """Hashed n-grams of tokens and of their shapes, with the tokens that the edit touched counting the most."""

    name = "edits-3"
    size = 256

    def code(self, before: Sequence[str], after: Sequence[str]) -> Vectors:
        rows, text, first, length = _pieces(before)
        kept_rows, kept, _, _ = _pieces(after)
        stress = 1.7 - 0.7 * _among(rows << 32 | text, kept_rows << 32 | kept)
        is_name = _IS_WORD[first] & ~_among(text, _KEYWORDS)
        shape = np.where(is_name, np.where(first <= ord("9"), _PROBES[0], _PROBES[3]), text)
        rarity = np.where(_among(text, _COMMON), 0.3, np.where(is_name & (length > 1), 1.0, 0.6))
        pairs, triples = rows[1:] == rows[:-1], rows[2:] == rows[:-2]
        mix, remix = _PROBES[1], _PROBES[2]
        return self._hash(
            len(before),
            (rows, text, rarity * stress),
            (rows[1:], text[:-1] * mix + text[1:], pairs * 0.6 * np.maximum(stress[1:], stress[:-1])),
            (rows[2:], shape[:-2] * remix + shape[1:-1] * mix + shape[2:], triples * 0.7 * stress[1:-1]),
        )

    def words(self, texts: Sequence[str]) -> Vectors:
        bags = [[zlib.crc32(stem.encode()) for stem in stems(text)] for text in texts]
        rows = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])
        features = np.fromiter(chain.from_iterable(bags), np.uint32)
        return self._hash(len(bags), (rows, features, np.ones(len(rows))), (rows, ~features, np.ones(len(rows))))

    def related(self, query: str, text: str, cosine: float) -> bool:
        asked = stems(query)
        return 3 * len(asked & stems(text)) >= len(asked) > 0 or cosine > 0.55

    def _hash(self, count: int, *parts: tuple[NDArray[np.int64], NDArray[np.uint32], NDArray[np.floating]]) -> Vectors:
        rows, features, weights = (np.concatenate(column) for column in zip(*parts, strict=True))
        mixed = (features ^ (features >> 15)) * _PROBES[:, None]
        signed = np.where(mixed & (1 << 23), weights, -weights)
        sums = np.bincount((rows * self.size + (mixed >> 24)).ravel(), signed.ravel(), count * self.size)
        vectors = sums.reshape(count, self.size).astype(np.float32)
        vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 1e-9)[:, None]
        return vectors


class _Pieces(NamedTuple):
    rows: NDArray[np.int64]
    hashes: NDArray[np.uint32]
    first_bytes: NDArray[np.uint8]
    lengths: NDArray[np.int64]


def _pieces(texts: Sequence[str]) -> _Pieces:
    """Splits all the texts at once into words and operators, where a pattern on each would cost far more."""
    encoded = [text.lstrip()[:_MAX_CHARACTERS].encode(errors="replace") for text in texts]
    data = np.frombuffer(b" " + b" ".join(encoded), np.uint8)
    word = _IS_WORD[data]
    continues = (word[1:] & word[:-1]) | ((data[1:] == ord("=")) & _BEFORE_EQUALS[data[:-1]])
    places = np.flatnonzero(data[1:] > ord(" "))
    visible, starts = data[1:][places], np.flatnonzero(~continues[places])
    lengths = np.diff(starts, append=len(places))
    offsets = np.arange(len(places)) - np.repeat(starts, lengths)
    mixed = (offsets << 8 | visible).astype(np.uint32) * _PROBES[0]
    hashes = np.add.reduceat((mixed ^ (mixed >> 15)) * _PROBES[1], starts, dtype=np.uint32)
    ends = np.cumsum([len(each) + 1 for each in encoded])
    return _Pieces(np.searchsorted(ends, places[starts], "right"), hashes, visible[starts], lengths)


def _among(values: NDArray[Any], pool: NDArray[Any]) -> NDArray[np.bool_]:
    pool = np.sort(np.concatenate((pool, [-1]), dtype=np.int64))
    found: NDArray[np.bool_] = pool[np.searchsorted(pool, values, "right") - 1] == values
    return found


_KEYWORDS = _pieces([_SYNTAX]).hashes
_COMMON = _pieces(["( ) . , = ' \" self"]).hashes


def stems(text: str) -> frozenset[str]:
    """The words of prose and of identifiers, without their endings."""
    return frozenset().union(*map(_line_stems, text.split("\n")))


@lru_cache(1 << 12)
def _line_stems(line: str) -> frozenset[str]:
    return frozenset(filter(None, map(_stem, _WORD.findall(line))))


@lru_cache(1 << 16)
def _stem(word: str) -> str:
    word = word.casefold()
    return "" if word in _STOP_WORDS else _ENDING.sub("", word)
