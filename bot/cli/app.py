"""Gathers the subcommands and turns errors into one line and an exit status.

A subcommand's module imports its heavy dependencies inside the command, so that `--help` stays quick.
"""

import signal
import sys

import typer

from bot.cli import complete, control, corpus, doctor, fix, ingest, search, serve, train
from index.errors import SargamError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command(cls=fix.FixCommand)(fix.fix)
app.command()(ingest.ingest)
app.command()(search.search)
app.command()(corpus.corpus)
app.command()(corpus.forget)
app.command()(train.train)
app.command()(complete.complete)
app.command()(doctor.doctor)
app.command()(serve.serve)
app.command()(serve.worker)
app.command()(control.control)
app.command()(control.runs)


@app.callback()
def sargam() -> None:
    """Repair failing tests with patches learned from your own history."""


def run() -> None:
    # Unwinding, unlike the default action, stops sandboxes and removes scratch folders.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        app(prog_name="sargam")
    except SargamError as error:
        print(f"sargam: {error}", file=sys.stderr)
        sys.exit(2)
