"""`sargam complete`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.corpus import open_corpus
from index.errors import SargamError
from index.languages import PYTHON, language_of
lazy from index.corpus import clone_name
lazy from worker.models.completer import Completer, Gap
lazy from worker.models.weights import own_folder, trained


def complete(
    place: Annotated[
        str, typer.Argument(metavar="FILE:LINE", help="Where the new line goes; what is there moves down.")
    ],
    count: Annotated[int, typer.Option(min=1, max=50, help="How many lines to offer.")] = 3,
    as_json: Annotated[bool, typer.Option("--json", help="Print the lines and their probabilities as JSON.")] = False,
) -> None:
    """Suggest the line that is missing at a place in a Python file. The file is not changed."""
    path, lines, number = _read(place)
    gap = Gap("\n".join(lines[: number - 1]), "\n".join(lines[number - 1 :]))
    (offers,) = Completer.load(_own_weights(path)).complete([gap], count)
    if as_json:
        print(json.dumps([{"line": line, "probability": probability} for line, probability in offers]))
        return
    for line, probability in offers:
        # A string copied from the file could hold a terminal's control codes.
        print(f"{probability:6.1%}  {line if line.isprintable() else line.encode('unicode_escape').decode()}")


def _read(place: str) -> tuple[Path, list[str], int]:
    name, _, number = place.rpartition(":")
    if not name or not number.isdecimal():
        raise SargamError(f"{place} is not a place; write FILE:LINE, such as shop/cart.py:12")
    if language_of(name) is not PYTHON:
        raise SargamError(f"{name} is not a Python file, and the completer knows only Python")
    try:
        lines = Path(name).read_text(encoding="utf-8-sig", errors="replace").removesuffix("\n").split("\n")
    except OSError as error:
        raise SargamError(f"cannot read {name} ({error.strerror}); check the path") from None
    if not 1 <= int(number) <= len(lines) + 1:
        raise SargamError(f"{name} has {len(lines)} lines; give a line from 1 to {len(lines) + 1}")
    return Path(name), lines, int(number)


def _own_weights(path: Path) -> Path | None:
    _, corpus = open_corpus()
    # A file outside any repository is completed with the shipped weights.
    with suppress(SargamError):
        if folder := corpus.folder_of(clone_name(path.absolute().parent)):
            return trained(own_folder(folder), "completer")
    return None
