"""Gathers the subcommands and turns errors into one line and an exit status.

A subcommand's module imports its heavy dependencies lazily, so that `--help` stays quick.
"""

import atexit
import gc
import signal
import sys
from typing import Annotated
lazy from importlib.metadata import version

import typer

from bot.cli import action, backup, complete, control, corpus, doctor, fix, ingest, replay, search, serve, setup, train
from index.errors import SargamError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command(cls=fix.FixCommand)(fix.fix)
app.command(cls=fix.FixCommand)(replay.replay)
app.command()(ingest.ingest)
app.command()(search.search)
app.command()(corpus.corpus)
app.command()(corpus.forget)
app.command()(train.train)
app.command()(complete.complete)
app.command()(setup.setup)
app.command()(doctor.doctor)
app.command()(serve.serve)
app.command()(serve.worker)
app.command()(control.control)
app.command()(control.runs)
app.command()(setup.dashboard)
app.command()(backup.backup)
app.command(hidden=True)(action.action)


_ELSEWHERE = {
    "darwin": "on macOS, run it in Docker",
    "win32": "on Windows, install it in WSL 2 (`wsl --install`) or run it in Docker",
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sargam {version('sargam')}")
        raise typer.Exit


@app.callback()
def sargam(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Repair failing tests with patches learned from your own history."""
    if (system := sys.platform) != "linux":
        way = _ELSEWHERE.get(system, "run it in Docker")
        raise SargamError(f"the sandbox needs Linux; {way}, or use the GitHub Action (see docs/install.md)")


def run() -> None:
    # Imports and candidates make many objects and few cycles, and those left at exit need no collecting.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # Unwinding, unlike the default action, stops sandboxes and removes scratch folders.
    for number in (signal.SIGTERM, signal.SIGHUP) if sys.platform == "linux" else ():
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        app(prog_name="sargam")
    except SargamError as error:
        print(f"sargam: {error}", file=sys.stderr)
        sys.exit(2)
