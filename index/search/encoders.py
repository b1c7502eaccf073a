"""Turns code and plain words into unit vectors."""

import re
import struct
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

_PIECE = re.compile(r"\w+|[-+*/<>=!]=|[^\w\s]")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_ENDING = re.compile(r"(?<=\w{3})(ing|ed|es|e|s)$")
_STOP_WORDS = frozenset("a an and are as at be by def for from in is it of on or py self that the this to with".split())  # noqa: SIM905
_SYNTAX = frozenset("and as assert def elif else except for from if import in is not or raise return while".split())  # noqa: SIM905
_PROBES = [np.uint32(pow(0x9E3779B1, n, 1 << 32)) for n in range(1, 5)]
_MAX_PIECES = 64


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

    name = "edits-2"
    size = 256

    def code(self, before: Sequence[str], after: Sequence[str]) -> Vectors:
        lines = [_PIECE.findall(text)[:_MAX_PIECES] for text in before]
        touched: list[bool] = []
        for pieces, old, new in zip(lines, before, after, strict=True):
            kept = set(pieces if old == new else _PIECE.findall(new))
            touched += [piece not in kept for piece in pieces]
        rows = np.repeat(np.arange(len(lines)), [len(pieces) for pieces in lines])
        facts = np.frombuffer(b"".join(map(_facts, chain.from_iterable(lines))), np.uint32).reshape(-1, 3)
        text, shape, rarity = facts[:, 0], facts[:, 1], facts[:, 2] / 10
        stress = 1 + 0.7 * np.array(touched, dtype=np.float32)
        pairs, triples = rows[1:] == rows[:-1], rows[2:] == rows[:-2]
        mix, remix = _PROBES[1], _PROBES[2]
        return self._hash(
            len(lines),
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
        sums = np.zeros(count * self.size)
        for probe in _PROBES:
            mixed = (features ^ (features >> 15)) * probe
            signs = (mixed >> 22 & 2).astype(np.float32) - 1
            sums += np.bincount(rows * self.size + (mixed >> 24), weights * signs, len(sums))
        vectors = sums.reshape(count, self.size).astype(np.float32)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return vectors


@lru_cache(1 << 17)
def _facts(piece: str) -> bytes:
    """The hashes of a token and of its shape, and its weight in tenths."""
    is_name = (piece[0].isalnum() or piece[0] == "_") and piece not in _SYNTAX
    shape = "0" if piece[0].isdigit() else "x" if is_name else piece
    rarity = 3 if piece in "().,='\"" or piece == "self" else 10 if is_name and len(piece) > 1 else 6
    return struct.pack("3I", *(zlib.crc32(text.encode(errors="replace")) for text in (piece, shape)), rarity)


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
