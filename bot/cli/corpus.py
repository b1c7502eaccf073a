"""`sargam corpus` and `sargam forget`."""

import gc
import json
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console
lazy from rich.table import Column, Table
lazy from sqlalchemy import ColumnElement

from index.errors import SargamError
lazy from bot.cli.report import plain
lazy from bot.settings import Settings
lazy from index.corpus import EVERYTHING, Corpus, clone_name
lazy from index.schema import Repository


def open_corpus() -> tuple[Settings, Corpus]:
    # Importing makes many objects and frees few, and the collector would spend a fifth of a search on them.
    gc.disable()
    try:
        settings = Settings.load()
        return settings, Corpus.open(settings.database_url, settings.home)
    finally:
        gc.freeze()
        gc.enable()


def find_repository(corpus: Corpus, source: str) -> ColumnElement[bool]:
    """Selects the entries for a clone's path or an OWNER/REPO. There is one for each installation that ingested it."""
    # A clone that has since been deleted is still known by its path.
    paths = {str(Path(source).resolve())}
    with suppress(SargamError):
        paths.add(clone_name(Path(source)))
    found = [e.id for e in corpus.repositories(EVERYTHING) if e.name in paths or e.name.lower() == source.lower()]
    if not found:
        raise SargamError(f"the corpus holds nothing of {source}; `sargam corpus` lists what it holds")
    return Repository.id.in_(found)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"


def skipped_summary(skipped: Counter[str]) -> str:
    return f"Skipped: {', '.join(f'{reason} ({count:,})' for reason, count in skipped.most_common())}."


def corpus(as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False) -> None:
    """Show how much has been learned from each repository, and what was skipped."""
    sizes = open_corpus()[1].sizes()
    if as_json:
        print(json.dumps([vars(size) for size in sizes]))
        return
    if not sizes:
        print("The corpus is empty. Fill it with `sargam ingest PATH`.")
        return
    numbers = (Column(title, justify="right") for title in ("Commits", "Pull requests", "Patches"))
    table = Table(Column("Repository", overflow="fold"), "Installation", *numbers, box=None, pad_edge=False)
    for size in sizes:
        counts = (f"{count:,}" for count in (size.commits, size.pulls, size.patches))
        table.add_row(plain(size.name), str(size.installation or "none"), *counts)
    Console().print(table)
    if skipped := sum((size.skipped for size in sizes), Counter()):
        print(skipped_summary(skipped))


def forget(source: Annotated[str, typer.Argument(help="The path of a clone, or OWNER/REPO.")]) -> None:
    """Delete a repository's patches, vectors and trained weights. The repository itself is not touched."""
    _, corpus = open_corpus()
    for size in corpus.sizes(find_repository(corpus, source)):
        corpus.forget(size.name, installation=size.installation)
        print(f"Forgot {counted(size.patches, 'patch')} from {size.name}.")
