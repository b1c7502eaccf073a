"""`sargam fix`: turns the command line into a request, and the report into output and an exit status."""

import math
import os
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from index.errors import SargamError
lazy from bot.checks.configured import configured_checks, with_tests
lazy from bot.cli.apply import apply_changes
lazy from bot.cli.report import print_error, print_json, print_report, status_line
lazy from bot.settings import Settings
lazy from bot.setup import registry_proxy
lazy from bot.variables import passed_on
lazy from index.corpus import Corpus, History
lazy from worker.contract.check import Check
lazy from worker.contract.project import RepositorySettings
lazy from worker.contract.report import Report
lazy from worker.contract.request import Place, Request
lazy from worker.models.host import Models
lazy from worker.repair import repair
lazy from worker.workspace.branch import repository_root

_DEFAULT_BUDGET = 60.0
_STARTED = time.monotonic()


class FixCommand(TyperCommand):
    """Keeps what follows `--` apart, so that the test command's first word is not taken for PATH."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        ctx.meta["test_command"] = tuple(args[split + 1 :])
        return super().parse_args(ctx, args[:split])

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


PathArgument = Annotated[Path, typer.Argument(help="The project's folder.")]
BudgetOption = Annotated[float | None, option("SECONDS", "Time for one whole repair. Default: 60.")]
ModelOption = Annotated[str | None, option("NAME|none", "A Hugging Face model, or a folder that holds one.")]
EnvOption = Annotated[list[str] | None, option("NAME[=VALUE]", "A variable that the tests may see.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def read_request(
    context: typer.Context, path: Path, budget: float | None, env: list[str] | None
) -> tuple[Path, Request]:
    """The repository's root, and what its settings and these options ask for."""
    if budget is not None and not 0 < budget < math.inf:
        raise SargamError("--budget must be a number of seconds above 0")
    root = repository_root(path)
    own = RepositorySettings.read(lambda name: (root / name).read_bytes() if (root / name).is_file() else None)
    project = own.project_at(path.resolve().relative_to(root).as_posix())
    checks = (Check(command, folder=project.folder),) if (command := context.meta["test_command"]) else ()
    variables, budget = passed_on(env or []), budget or own.budget or _DEFAULT_BUDGET
    return root, Request(project, checks, budget=budget, variables=variables, withheld=frozenset(os.environ))


def fix(
    context: typer.Context,
    path: PathArgument = Path(),
    base: Annotated[str | None, option("REF", "The branch that this one will be merged into.")] = None,
    at: Annotated[str | None, option("FILE:LINE", "The line to change, if you know it.")] = None,
    message: Annotated[str, option("TEXT", "What the change should do.")] = "",
    target: Annotated[list[str] | None, option("TEST", "A failing test to repair. Default: all that fail.")] = None,
    budget: BudgetOption = None,
    model: ModelOption = None,
    env: EnvOption = None,
    port: Annotated[list[int] | None, option("PORT", "A port on this machine that the tests may reach.")] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write the fix to the working tree.")] = False,
    as_json: JsonOption = False,
    no_sandbox: Annotated[
        bool, typer.Option("--no-sandbox", help="Run tests and candidates with your own rights. Unsafe.")
    ] = False,
) -> None:
    """Repair failing checks. Exits with 0 for a fix or nothing to fix, 1 for no fix, 2 for bad usage or set-up."""
    report = Report("error")
    try:
        if not all(0 < number < 2**16 for number in port or ()):
            raise SargamError("--port must be a number from 1 to 65535")
        root, request = read_request(context, path, budget, env)
        settings = Settings.load()
        if not (request.checks or message or at or target):
            checks = configured_checks(root, request.project, request.variables)
            request = replace(request, checks=with_tests(checks, request.project))
        with status_line() as progress:
            request = replace(
                request,
                base=base,
                at=_place(at, path.resolve(), root) if at is not None else None,
                message=message,
                targets=tuple(name.removeprefix("./") for name in target or ()),
                began=_STARTED,
                ports=tuple(port or ()),
                sandboxed=not no_sandbox,
                proxy=registry_proxy,
                learn=True,
                progress=progress,
            )
            report = _repair(root, request, settings, model or settings.model)
        if apply and report.fixes:
            apply_changes(root, report.fixes[0].changes)
    except SargamError as error:
        if as_json:
            print_error(str(error), report)
        elif report.fixes:
            print_report(report, applied=None)
        raise
    if as_json:
        print_json(report)
    else:
        print_report(report, apply)
    raise typer.Exit(1 if report.outcome == "no_fix" else 0)


def _repair(root: Path, request: Request, settings: Settings, model: str) -> Report:
    def open_history() -> History:
        return Corpus.open(settings.database_url, settings.home).history_of_clone(root)

    with Models(model, settings.home) as models:
        return repair(root, request, open_history, models)


def _place(at: str, folder: Path, root: Path) -> Place:
    name, _, line = at.rpartition(":")
    if not name or not line.isdecimal():
        raise SargamError(f"--at takes FILE:LINE, such as pkg/x.py:12, and not {at!r}")
    paths = ((start / name).resolve() for start in (Path.cwd(), folder, root))
    found = next((path for path in paths if path.is_file() and path.is_relative_to(root)), None)
    if not found:
        raise SargamError(f"--at names {name}, which is no file in {root}; give its path from there")
    return Place(found.relative_to(root).as_posix(), int(line))
