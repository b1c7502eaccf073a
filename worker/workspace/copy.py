"""The files under repair, and which of them a fix may change."""

import re
from fnmatch import translate
from functools import lru_cache
from typing import Any

from pathspec import PathSpec, RegexPattern

from index.git import git_patterns
from index.languages import PYTHON, language_of
from index.parsing.source import Source
from worker.contract.patch import Patch
from worker.sandbox.snapshot import Snapshot
from worker.workspace.branch import Branch

_TEST_OR_CI = re.compile(
    r"(^|/)(tests?|\w*testcases|\w+_tests|test_?data|__tests__|\.github|\.ci|\.circleci)/|^testing/",
    re.IGNORECASE,
)


class WorkingCopy:
    def __init__(self, snapshot: Snapshot, branch: Branch, protected: tuple[str, ...] = ()) -> None:
        self.snapshot, self.branch = snapshot, branch
        self.test_files: set[str] = set()
        """Files seen to hold tests, whatever their names."""
        self.adopted = Patch()
        """What earlier rounds have changed."""
        self._protected = _path_spec(protected)
        self._sources: dict[str, Source | None] = {}

    def read(self, path: str) -> bytes | None:
        return self.snapshot.read(path) if path in self.snapshot.files else None

    def source(self, path: str) -> Source | None:
        if path not in self._sources:
            self._sources[path] = Source.decode(path, self.read(path)) if language_of(path) else None
        return self._sources[path]

    def sources_read(self) -> list[Source]:
        return [source for source in list(self._sources.values()) if source]

    def is_test(self, path: str) -> bool:
        return path in self.test_files or is_test_path(path)

    def in_test(self, path: str, line: int) -> bool:
        """Also true of a test that shares its file with the code."""
        return self.is_test(path) or bool((source := self.source(path)) and line in source.syntax.test_lines)

    def is_protected(self, path: str) -> bool:
        return self._protected.match_file(path)

    def editable(self, path: str) -> Source | None:
        """The file, if it is code that a fix for failing tests may change."""
        return None if self.is_protected(path) or self.is_test(path) else self.source(path)

    def adopt(self, patch: Patch) -> None:
        """Makes the patch part of the code under repair. The user's checkout is not touched."""
        for change in patch.changes:
            self.snapshot.write(change)
            self._sources.pop(change.path, None)


def _path_spec(globs: tuple[str, ...]) -> PathSpec[Any]:
    """Each pattern covers what it would in `.gitignore`, and also what it would if `*` matched `/`."""
    forms = [form for glob in globs for form in (glob, glob.removeprefix("**/"))]
    wide = [RegexPattern("^" + translate(each)) for form in forms for each in (form, f"{form.rstrip('/')}/*")]
    return git_patterns(globs) + PathSpec(wide)


@lru_cache(maxsize=2**14)
def is_test_path(path: str) -> bool:
    language = language_of(path) or PYTHON
    return bool(_TEST_OR_CI.search(path) or re.search(language.tests, path))
