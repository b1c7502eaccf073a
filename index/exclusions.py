"""Which of a repository's files its people did not write."""

import re
import subprocess
from contextlib import suppress
from pathlib import Path

from index.git import GIT, git_environment, git_patterns

_VENDORED = re.compile(
    r"(^|/)(_?vendor(ed)?|third[_-]?party|node_modules|(site|dist)-packages|\.?venv|\.tox|\.eggs)/", re.IGNORECASE
)
_GENERATED = re.compile(r"(^|/)_*generated_*/|^(build/lib|dist/)|[._](pb2|pb2_grpc|generated)\.\w+$", re.IGNORECASE)
_BANNER = re.compile(
    rb"@generated|do not edit|(file|code) (is |was )?auto(matically)?[ -]?generated|^\W*(auto-?)?generated (by|from)",
    re.IGNORECASE | re.MULTILINE,
)
_BANNER_BYTES = 400
_ATTRIBUTE = re.compile(r"^([^#\s]\S*)\s.*?(?<![-!])linguist-(generated|vendored)(?:=true)?(?!\S)", re.MULTILINE)


class Exclusions:
    """Judges by the path, by `.gitattributes` at `head`, and by the banner that the file has there."""

    def __init__(self, clone: Path, head: str) -> None:
        self._head = head
        self._objects = subprocess.Popen(
            [*GIT, "-C", clone, "-c", "protocol.allow=never", "cat-file", "--batch"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=git_environment(),
            bufsize=0,
        )
        marked = _ATTRIBUTE.findall(self._read(".gitattributes", 1 << 16).decode(errors="replace"))
        self._marked = [(git_patterns([pattern]), reason) for pattern, reason in marked]
        self._known: dict[str, str] = {}

    def reason(self, path: str) -> str:
        if path not in self._known:
            self._known[path] = self._judge(path)
        return self._known[path]

    def close(self) -> None:
        self._objects.kill()
        self._objects.communicate()

    def _judge(self, path: str) -> str:
        if _VENDORED.search(path):
            return "vendored"
        for pattern, reason in self._marked:
            if pattern.match_file(path):
                return str(reason)
        return "generated" if _GENERATED.search(path) or _BANNER.search(self._read(path, _BANNER_BYTES)) else ""

    def _read(self, path: str, limit: int) -> bytes:
        """The start of the file, or nothing where `head` lacks it."""
        requests, replies = self._objects.stdin, self._objects.stdout
        assert requests and replies
        if "\n" in path:
            return b""
        # In a partial clone, git dies at the first object that it lacks.
        with suppress(BrokenPipeError):
            requests.write(f"{self._head}:{path}\n".encode())
        size = replies.readline().rpartition(b" ")[2].strip()
        start, left = b"", int(size) + 1 if size.isdigit() else 0
        while left and (chunk := replies.read(min(left, 1 << 16))):
            start, left = (start + chunk)[:limit], left - len(chunk)
        return start
