"""`sargam ingest`."""

import re
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from bot.cli.corpus import counted, open_corpus, skipped_summary
from index.errors import SargamError
lazy from bot.github.backfill import backfill

_ON_GITHUB = re.compile(r"[A-Za-z0-9][\w-]*(/[\w.-]+)?")


def ingest(
    source: Annotated[str, typer.Argument(help="A local clone, OWNER/REPO or an organisation on GitHub.")],
) -> None:
    """Learn the patches in a history. Run it again to add what is new, or to go on after an interruption."""
    local = Path(source).exists()
    if not source or not (local or _ON_GITHUB.fullmatch(source)):
        raise SargamError(f"there is no folder {source!r}; give the path of a clone, OWNER/REPO or an organisation")
    settings, corpus = open_corpus()
    before = corpus.sizes()
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("listing commits", total=None)

        def progress(what: str, done: int, total: int) -> None:
            bar.update(task, description=what, completed=done, total=total)

        if local:
            history = corpus.history_of_clone(Path(source))
            history.retry_missing()
            history.learn(Path(source), progress=partial(progress, "commits"))
        else:
            backfill(source, settings, corpus, progress)
    after = corpus.sizes()
    commits, pulls, patches = (
        sum(getattr(size, what) for size in after) - sum(getattr(size, what) for size in before)
        for what in ("commits", "pulls", "patches")
    )
    if not commits and not pulls:
        print("Nothing new.")
        return
    read = counted(commits, "commit") + (f" and {counted(pulls, 'pull request')}" if pulls else "")
    print(f"Read {read}: {counted(max(patches, 0), 'new patch')}.")
    skipped = sum((size.skipped for size in after), Counter()) - sum((size.skipped for size in before), Counter())
    if skipped:
        print(skipped_summary(skipped))
