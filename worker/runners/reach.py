"""Chooses the files that get coverage markers, where a project is too large to mark them all."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from index.languages import language_of
from index.parsing.source import Source
from worker.sandbox.snapshot import Snapshot

_MOST_BYTES = 700_000


def within_reach(snapshot: Snapshot, editable: Callable[[str], Source | None], starts: Iterable[str]) -> list[Source]:
    """These files, then those that they name, and so on, and then any others."""
    markable = {path: own for path in sorted(snapshot.files) if (own := language_of(path)) and own.marker}
    named: dict[str, list[str]] = defaultdict(list)
    for path, language in markable.items():
        folder, name = posixpath.split(posixpath.splitext(path)[0])
        by_folder = language.folder_is_module or name in ("index", "mod", "lib")
        named[posixpath.basename(folder) if by_folder else name].append(path)
    queue = [path for path in dict.fromkeys(starts) if path in markable]
    seen, size, found = set(queue), 0, []
    while size < _MOST_BYTES and (queue := queue or [path for path in markable if path not in seen][:50]):
        seen.update(queue)
        path = queue.pop(0)
        if source := editable(path):
            found.append(source)
            size += len(source.content)
        words = dict.fromkeys(re.findall(r"[\w-]+", snapshot.read(path).decode(errors="replace")))
        queue += [other for word in words for other in named.get(word, ()) if other not in seen]
    return found
