"""What a run of the tests showed."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Line = tuple[str, int]

COMMAND = "(the test command)"
"""Stands for a test where a command reports nothing but its exit status."""
COMPILE_ERROR = "CompileError"
"""The kind of failure that a compiler, a type checker or a linter reports. Its first complaint is the last frame."""
CIRCULAR_IMPORT = r"partially initialized module|consider renaming '.*' if it has the same name as a library"
"""Since 3.13, Python says the second of a module that lies beside the script."""
_BROKEN_CODE = re.compile(
    rf"\b(Name|UnboundLocal|Syntax|Indentation|Tab|Reference)Error\b[:(]|{CIRCULAR_IMPORT}|Did you mean"
)


@dataclass(frozen=True)
class Result:
    test: str
    status: Literal["passed", "failed", "skipped"]
    seconds: float = 0.0
    collector: bool = False
    """Whether this is a file that could not be imported, and not a test."""
    kind: str = ""
    message: str = ""
    compared: tuple[str, ...] = ()
    """The two sides of the assertion that failed."""
    unset: tuple[str, ...] = ()
    """The variables, and attributes of `self`, that held None in the project's innermost frame."""
    frames: tuple[Line, ...] = ()
    """The project's part of the traceback, outermost first."""
    lines: tuple[Line, ...] = ()
    """In a traced run, the lines covered, ending with the one that ran last."""
    makers: tuple[Line, ...] = ()
    """In a traced run, the lines that returned the value which the failed comparison saw, earliest first."""
    samples: Mapping[str, tuple[str, str]] = field(default_factory=dict, compare=False)
    """Its share of `Run.samples`, where tests are traced one by one."""

    @property
    def hung(self) -> bool:
        return self.kind == "Hang"

    @property
    def timed_out(self) -> bool:
        return self.kind in ("Hang", "Stopped")

    @property
    def is_broken_code(self) -> bool:
        """Whether the code does not parse, compile or import, or uses a name that does not exist. Nobody means that."""
        return self.kind == COMPILE_ERROR or bool(_BROKEN_CODE.search(self.message))

    @property
    def headline(self) -> str:
        lines = [line.strip() for line in self.message.splitlines() if line.strip()] or [self.kind]
        return next((line for line in lines if line.startswith(self.kind)), lines[0])[:200]


@dataclass(frozen=True)
class Run:
    results: Mapping[str, Result] = field(default_factory=dict)
    complete: bool = False
    """Whether every selected test was reached."""
    status: int | None = None
    """The exit status, or None if the run was stopped."""
    seconds: float = 0.0
    output: str = ""
    import_lines: tuple[Line, ...] = ()
    invalid: bool = False
    """The candidate does not compile, or compiles to something already tried."""
    samples: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """In a traced swap: for inputs like the tests', what the function did without the edits and with them."""

    @property
    def failed(self) -> list[str]:
        return [test for test, result in self.results.items() if result.status == "failed"]

    @property
    def passed(self) -> list[str]:
        return [test for test, result in self.results.items() if result.status == "passed"]


def file_of(test: str) -> str:
    return test.partition("::")[0]


def within(test: str, name: str) -> bool:
    """Whether the name is the test's own, or that of its function, class, file or folder."""
    name = name.rstrip("/")
    return test == name or test.startswith((f"{name}::", f"{name}[", f"{name}/"))
