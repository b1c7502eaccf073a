"""A repository's files, as far as they can be read. What is missing or malformed reads as empty."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

import yaml

WORKFLOWS = ".github/workflows"
LARGEST_FILE = 2**20
MOST_NODES = 100_000


class _Loader(yaml.SafeLoader):
    """GitHub reads YAML 1.2, where `on` and `no` are words and a date is text."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, rule) for tag, rule in rules if not tag.endswith((":bool", ":timestamp", ":value"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


_Loader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"(?i)(true|false)$"), "tTfF")


class Files:
    def __init__(self, read: Callable[[str], bytes | None], paths: Iterable[str] = ()) -> None:
        """`read` gives None where there is no such file. Of `paths`, only the workflows matter."""
        self.workflows = sorted(path for path in paths if re.fullmatch(rf"{WORKFLOWS}/[^/]+\.ya?ml", path))
        self._read = cache(read)
        self.yaml = cache(self._yaml)
        self.toml = cache(self._toml)

    @classmethod
    def on_disk(cls, root: Path) -> Self:
        def read(name: str) -> bytes | None:
            with suppress(OSError, ValueError):
                if (path := (root / name).resolve()).is_relative_to(root.resolve()) and path.is_file():
                    with path.open("rb") as file:
                        return file.read(LARGEST_FILE + 1)
            return None

        return cls(read, (f"{WORKFLOWS}/{path.name}" for path in (root / WORKFLOWS).glob("*")))

    def text(self, path: str) -> str:
        content = self._read(posixpath.normpath(path)) or b""
        return content.decode("utf-8-sig", "replace").replace("\r\n", "\n") if len(content) <= LARGEST_FILE else ""

    def json(self, path: str) -> dict[str, Any]:
        with suppress(ValueError, RecursionError):
            return table(json.loads(self.text(path)))
        return {}

    def ini(self, path: str) -> dict[str, dict[str, str]]:
        parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes="#")
        with suppress(configparser.Error):
            parser.read_string(self.text(path))
            return {name: dict(parser[name]) for name in parser.sections()}
        return {}

    def _toml(self, path: str) -> dict[str, Any]:
        with suppress(ValueError, RecursionError):
            return tomllib.loads(self.text(path))
        return {}

    def _yaml(self, path: str) -> dict[str, Any]:
        with suppress(yaml.YAMLError, ValueError, RecursionError):
            document = table(yaml.load(self.text(path), _Loader))
            # Aliases let a short file stand for a huge one.
            pending: list[Any] = [document]
            for _ in range(MOST_NODES):
                if not pending:
                    return document
                node = pending.pop()
                if not isinstance(node, dict | list | str | int | float | None):
                    break
                pending += node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
        return {}


def table(value: Any, *keys: str) -> dict[str, Any]:
    """The mapping under these keys, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
