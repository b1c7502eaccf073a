"""`sargam search`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer
lazy from rich.console import Console

from bot.cli.corpus import find_repository, open_corpus
from index.errors import SargamError
from index.languages import LANGUAGES
lazy from bot.cli.report import plain
lazy from index.corpus import EVERYTHING
lazy from index.patch import Hit


def search(
    text: Annotated[str, typer.Argument(help="A line of code, a whole function, or plain words.")],
    repository: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Only this clone or OWNER/REPO; by default, all.")
    ] = None,
    language: Annotated[str | None, typer.Option(help="Only patches in this language.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many patches to show.")] = 5,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """Show the past patches nearest to a line of code or to a description. Exits with 1 if nothing matches."""
    known = [each.name for each in LANGUAGES]
    language = language and language.lower()
    if language and language not in known:
        raise SargamError(f"the corpus holds no {language}; choose from {', '.join(known)}")
    if not text.strip():
        raise SargamError("there is nothing to search for; give a line of code or a few words")
    _, corpus = open_corpus()
    if not corpus.repositories(EVERYTHING):
        raise SargamError("the corpus is empty; fill it with `sargam ingest PATH`")
    hits = corpus.find(find_repository(corpus, repository) if repository else EVERYTHING, text, language, limit)
    if as_json:
        print(json.dumps([{"score": hit.score, **asdict(hit.patch)} for hit in hits]))
    else:
        _show(hits)
    raise typer.Exit(0 if hits else 1)


def _show(hits: list[Hit]) -> None:
    console = Console(soft_wrap=True, highlight=False)
    for hit in hits:
        patch = hit.patch
        console.print(plain(f"{hit.score:.2f}  {patch.title}", "bold"))
        console.print(plain(f"{patch.repository}  {patch.commit[:10]}  {patch.url}".rstrip(), "dim"))
        console.print(plain(f"@@ {patch.path} @@ {patch.function}".rstrip(), "cyan"))
        parts = (" ", patch.above, "dim"), ("-", patch.before, "red"), ("+", patch.after, "green")
        for sign, lines, style in (*parts, (" ", patch.below, "dim")):
            for line in lines.split("\n") if lines else ():
                console.print(plain(sign + line, style))
        console.print()
    if not hits:
        console.print("No patch matches.")
