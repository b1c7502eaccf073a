"""Python."""

import builtins

from index.languages.language import Language

_TYPES = (str, bytes, list, dict, set, int, float)
_CONVENTIONS = ("self", "cls", "args", "kwargs", "key", "reverse", "default", "encoding")
_SPECIAL = ("__name__", "__class__", "__dict__", "__init__")
_ADDED_BY_SITE = {"copyright", "credits", "exit", "help", "license", "quit"}

PYTHON = Language(
    name="python",
    suffixes=(".py", ".pyi"),
    definition="^[ \t]*(async +)?(def|class) .*",
    builtins=frozenset({name for name in dir(builtins) if name[0] != "_"} - _ADDED_BY_SITE | {*_CONVENTIONS}),
    methods=frozenset({name for kind in _TYPES for name in dir(kind) if name[0] != "_"} | {*_SPECIAL}),
    literals=frozenset({"0", "1", "2", "0.0", "1.0", '""', 'b""'}),
)
