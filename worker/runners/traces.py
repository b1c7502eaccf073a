"""Reads failures out of text: stack traces, and the messages of compilers, type checkers and linters."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from index.languages import LANGUAGES
from worker.contract.results import COMPILE_ERROR, Line, Result

_SUFFIX = "|".join(suffix[1:] for language in LANGUAGES for suffix in language.suffixes)
_FILE = rf"(?P<file>(?:/[^\n:()\"'\[\]]{{0,400}}?|[^\s:()\"'\[\]]{{1,400}})\.(?:{_SUFFIX}))"
_ROW = r"(?::\[?|\()(?P<line>\d{1,7})"
_PYTHON_FRAME = re.compile(r'File "(?P<file>[^"\n]+)", line (?P<line>\d{1,7})')
_JAVA_FRAME = re.compile(
    r"\bat (?:\S*/)?(?P<package>(?:\w+\.)*)[\w$]+\.[\w$<>]+\((?P<file>\w+\.java):(?P<line>\d{1,7})"
)
_FRAME = re.compile(rf"(?:^|(?<=[\s(\[])|(?<=file://)){_FILE}{_ROW}")
_DIAGNOSTICS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        # rustc, ruff
        rf"^(?P<message>\w.*)\n *--> {_FILE}{_ROW}.*(?P<more>(?:\n(?:[ \d].*|help.*|note.*))*)",
        # javac, Maven, go, tsc, mypy, pyright, flake8, pylint
        rf"^(?:\[ERROR\] |vet: |  (?=/))?{_FILE}{_ROW}(?:[:,]\d+)?[\])]?(?::| -)? (?P<message>.*)"
        r"(?P<more>(?:\n(?:\[ERROR\] )?[ \t]+[^/\s].*){0,4})",
        # Babel, Node
        rf"SyntaxError: {_FILE}: (?P<message>.*) \((?P<line>\d{{1,7}}):\d+\)(?P<more>)",
        rf"^(?:file://)?{_FILE}{_ROW}\n(?P<more>(?:.*\n){{1,3}})(?P<message>SyntaxError.*)",
    )
]
_LISTING = re.compile(rf"^{_FILE}\n(?P<rows>(?: +\d+:\d+ .*\n)+)", re.MULTILINE)
"""ESLint's."""
_ERROR = re.compile(r"^[ \t|]*(?:[\w.$]+\.)?(\w*(?:Error|Exception|Failure)|Hang)\b(?: \[\w+\])?(?=:|$)", re.MULTILINE)
_COMPARED = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"expected: ?<(.*)> but was: ?<(.*)>",
        r"Expected: (.*)\nReceived: (.*)",
        r"left: (.*)\n *right: (.*)",
        r"^\+ (?!actual)(.*)\n- (.*)",
        r"(?:^|Error: )(.{1,1000}) !==? (.*)",
        r"expected (.{1,1000}) to (?:be|equal|deeply equal) (.*?)(?: //|$)",
        r"(?:got|=):? (.{1,1000}?)[,;]? (?:want|expected):? (.*)",
    )
]
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_LONGEST_LINE = 2000
_MOST_READ = 2**18


class Paths:
    """Finds the checkout's files from the names by which tools call them."""

    def __init__(self, files: Iterable[str], folder: str) -> None:
        self.folder = folder
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted(files):
            self._by_name[posixpath.basename(path)].append(path)

    def find(self, name: str, near: str = "") -> str | None:
        """`name` is absolute, or from the project's folder, or the end of a path; `near` settles a doubt."""
        known = self._by_name.get(posixpath.basename(name), [])
        if re.search(r"(^|/)(node_modules|(site|dist)-packages)/", name):
            return None
        if name.startswith("/"):
            return max((path for path in known if name.endswith(f"/{path}")), key=len, default=None)
        starts = (posixpath.dirname(near) or self.folder, self.folder, ".")
        exact = (posixpath.normpath(posixpath.join(start, name)) for start in starts)
        ending = [path for path in known if path.endswith(f"/{posixpath.normpath(name)}")]
        ending.sort(key=lambda path: -len(posixpath.commonpath([f"/{path}", f"/{near or self.folder}"])))
        return next((path for path in (*exact, *ending) if path in known), None)

    def local(self, path: str) -> str:
        """As test ids have it: from the project's folder."""
        return posixpath.relpath(f"/{path}", posixpath.normpath(f"/{self.folder}"))

    def rooted(self, local: str) -> str:
        return posixpath.normpath(Path(self.folder, local))


def plain(text: str) -> str:
    """Without colours, and with limits on lines and on the whole that keep the patterns quick."""
    ends = text if len(text) <= 2 * _MOST_READ else text[:_MOST_READ] + text[-_MOST_READ:]
    return "".join(f"{line[:_LONGEST_LINE]}\n" for line in _COLOUR.sub("", ends).splitlines())


def diagnostics(output: str, paths: Paths) -> list[tuple[Line, str]]:
    """Each place that a tool complains of, with its words, in order. Warnings count only if there is nothing else."""
    found: list[tuple[str, str, str]] = []
    for pattern in _DIAGNOSTICS:
        found += ((each["file"], each["line"], each["message"] + each["more"]) for each in pattern.finditer(output))
    for listing in _LISTING.finditer(output):
        found += ((listing["file"], line, words) for line, words in re.findall(r"\b(\d+):\d+ +(.*)", listing["rows"]))
    own = [((path, int(line)), words) for name, line, words in found if (path := paths.find(name))]
    own = [each for each in own if not each[1].startswith("note")]
    return [each for each in own if not each[1].lower().startswith("warning")] or own


def explained(result: Result, text: str, paths: Paths) -> Result:
    """The failed result, with what the text says of its error and where it was raised."""
    text = plain(text)
    near = paths.rooted(result.test.partition("::")[0])
    errors = list(_ERROR.finditer(text))
    if named := [(frame["file"], frame["line"]) for frame in _PYTHON_FRAME.finditer(text)]:
        error = errors[-1] if errors else None
    else:
        error = errors[0] if errors else None
        named = [
            (each["package"].replace(".", "/") + each["file"], each["line"]) for each in _JAVA_FRAME.finditer(text)
        ]
        named = (named or [(frame["file"], frame["line"]) for frame in _FRAME.finditer(text)])[::-1]
    frames = [(path, int(line)) for name, line in named[-2000:] if (path := paths.find(name, near))]
    if not error and (panic := re.search(r"^panic: |panicked at .*\n", text, re.MULTILINE)):
        kind, said = "Panic", text[panic.end() :]
    else:
        kind, said = (error[1], text[error.end() :].lstrip(":")) if error else ("Failure", text[-2000:])
    said = re.split(r"\n\s+at |\nstack backtrace|\ngoroutine |\n-{20}", said)[0].strip()[:2000]
    sides = next((found.groups() for pattern in _COMPARED if (found := pattern.search(said))), ())
    return replace(
        result,
        kind=result.kind or kind,
        message=f"{result.kind or kind}: {said}",
        compared=tuple(side.strip().strip("`'\"") for side in sides),
        frames=tuple(frames[-40:]),
    )


def diagnosed(result: Result, output: str, paths: Paths) -> Result:
    """For a command or a test file that failed as a whole: a compiler's complaints, or else any trace."""
    found = diagnostics(plain(output), paths)
    only_warns = all(words.lower().startswith("warning") for _, words in found) and _ERROR.search(plain(output))
    if not found or only_warns or re.search(r"^(--- FAIL|Traceback|test result: FAILED)", output, re.MULTILINE):
        return explained(result, output, paths)
    message = "\n".join(f"{path}:{line}: {words}" for (path, line), words in dict.fromkeys(found[:20]))
    frames = tuple(dict.fromkeys(place for place, _ in found[:20]))[::-1]
    return replace(result, kind=COMPILE_ERROR, message=f"{COMPILE_ERROR}: {message}"[:4000], frames=frames)
