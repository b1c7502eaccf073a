"""Calls an edited function on inputs like those that the tests gave it, to show which candidates behave alike."""

from __future__ import annotations

import copy
import inspect
import random
import signal
import zlib
from contextlib import suppress
from itertools import islice
from types import CodeType, FrameType, FunctionType, GeneratorType
from typing import Any

_MOST_INPUTS = 6
_VARIATIONS = 10
_LONGEST = 400
_SECONDS = 0.01


class _Endless(BaseException):
    pass


class Sampler:
    def __init__(self, function: FunctionType, original: CodeType) -> None:
        self._function, self._original, self._edited = function, original, function.__code__
        self._inputs: dict[str, list[Any]] = {}

    def hear(self, frame: FrameType) -> None:
        """Keeps the arguments of a call from outside the function, if they are plain data."""
        code = frame.f_code
        outside = code is self._edited and getattr(frame.f_back, "f_code", None) is not code
        simple = not code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_COROUTINE)
        if outside and simple and len(self._inputs) < _MOST_INPUTS and frame.f_lineno < code.co_firstlineno + 9:
            arguments = [frame.f_locals.get(name) for name in code.co_varnames[: code.co_argcount]]
            # An error here, as from the `repr` of a very long integer, would be raised in the test.
            with suppress(Exception):
                if arguments and _plain(arguments) and len(repr(arguments)) < _LONGEST:
                    self._inputs[repr(arguments)] = copy.deepcopy(arguments)

    def samples(self) -> dict[str, tuple[str, str]]:
        """For a digest of each input, digests of the two outcomes. One that starts with `!` is an error."""
        signal.signal(signal.SIGPROF, _interrupt)
        found = {}
        for shown, arguments in self._inputs.items():
            chance = random.Random(shown)
            for _ in range(_VARIATIONS):
                varied = _vary_one(arguments, chance)
                found[_digest(varied)] = (self._outcome(self._original, varied), self._outcome(self._edited, varied))
        return found

    def _outcome(self, code: CodeType, arguments: list[Any]) -> str:
        self._function.__code__, arguments = code, copy.deepcopy(arguments)
        try:
            signal.setitimer(signal.ITIMER_PROF, _SECONDS)
            try:
                result = self._function(*arguments)
                result = list(islice(result, 100)) if isinstance(result, GeneratorType) else result
                return _digest([result, arguments]) if _plain(result) else "!object"
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
        except BaseException as error:
            return f"!{type(error).__name__}"


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise _Endless


def _digest(value: Any) -> str:
    return str(zlib.crc32(ascii(value).encode()))


def _plain(value: Any, depth: int = 4) -> bool:
    if type(value) in (list, tuple, set, dict):
        parts = value.items() if type(value) is dict else value
        return depth > 0 and all(_plain(part, depth - 1) for part in islice(parts, 200))
    return value is None or type(value) in (bool, int, float, str, bytes)


def _vary_one(parts: list[Any], chance: random.Random) -> list[Any]:
    index = chance.randrange(len(parts))
    return [*parts[:index], _vary(parts[index], chance), *parts[index + 1 :]]


def _vary(value: Any, chance: random.Random) -> Any:
    """A value of the same kind. Numbers keep their sign and sequences stay non-empty, as functions often require."""
    kind = type(value)
    if kind is bool:
        return not value
    if kind in (int, float):
        near = kind(chance.choice([value + 1, value - 1, value + 2, value * 2, value / 2, chance.randint(1, 12)]))
        return near if near * value > 0 else value + 1
    if kind not in (str, bytes, list, tuple) or not value:
        return value
    one, other = chance.randrange(len(value)), chance.randrange(len(value))
    options = [value[:one] + value[other : other + 1] + value[one:], value[one:] + value[:one], value[: one + 1]]
    options += [value[:one] + value[one + 1 :] or value]
    return chance.choice(options + ([kind(_vary_one(list(value), chance))] * 3 if kind in (list, tuple) else []))
