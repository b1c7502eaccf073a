"""`sargam replay`: what Sargam would have done about a repository's own past failures."""

import json
import statistics
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.fix import BudgetOption, EnvOption, JsonOption, ModelOption, PathArgument, option, read_request
from index.errors import SargamError

if TYPE_CHECKING:
    from worker.replay.trial import Replayed

_COMMITS_PER_CASE = 20


def replay(
    context: typer.Context,
    path: PathArgument = Path(),
    cases: Annotated[int, option("N", "How many past failures to repair. Default: 10.")] = 10,
    html: Annotated[Path, option("FILE", "Where to write the page. Default: sargam-replay.html.")] = Path(
        "sargam-replay.html"
    ),
    budget: BudgetOption = None,
    model: ModelOption = None,
    env: EnvOption = None,
    as_json: JsonOption = False,
) -> None:
    """Repair failures from your own history, and compare with the real fixes."""
    from bot.cli.report import as_data, status_line
    from bot.settings import Settings
    from index.git import git
    from worker.models.host import Models
    from worker.replay.trial import replay
    from worker.runners.command import own_command

    if cases < 1:
        raise SargamError("--cases must be 1 or more")
    if html.is_dir() or not html.parent.is_dir():
        raise SargamError(f"--html names {html}, where no file can be written; give a file in a folder that exists")
    root, request = read_request(context, path, budget, env)
    settings, project = Settings.load(), request.project
    # The past checkouts lie elsewhere, and hold no virtual environment.
    program, *words = project.test or own_command(
        root, project.folder, git(root, "ls-files", "-z").split("\0"), request.variables
    )
    if "/" in program and (root / project.folder / program).parent.with_name("pyvenv.cfg").exists():
        program = str(root / project.folder / program)
    request = replace(request, project=replace(project, test=(program, *words)))
    done: list[Replayed] = []
    with status_line() as progress, Models(model or settings.model, settings.home) as models:
        for replayed in islice(
            replay(root, replace(request, progress=progress), models, cases * _COMMITS_PER_CASE), cases
        ):
            done.append(replayed)
            # Written after each case, so that an interrupted replay leaves what it found.
            html.write_text(_page(root.name, done), "utf-8", "replace")
            if not as_json:
                _print_case(replayed)
    if as_json:
        rows = [
            {**asdict(each.case), "same": each.same, "real_diff": each.real_diff, "report": as_data(each.report)}
            for each in done
        ]
        print(json.dumps({"summary": _summary(done), "cases": rows}))
    elif done:
        print(*(f"{name:<28}{value}" for name, value in _figures(done).items()), f"\nWritten to {html}", sep="\n")
    else:
        print(
            "No past failure could be reproduced. Replay needs commits that change up to six lines of one source "
            "file and turn a test green, and an environment in which those commits' tests still run."
        )


def _summary(done: Sequence[Replayed]) -> dict[str, Any]:
    seconds = [each.report.stats.seconds for each in done if each.report.fixes]
    return {
        "cases": len(done),
        "offered": len(seconds),
        "same": sum(each.same for each in done),
        "median_seconds": round(statistics.median(seconds), 1) if seconds else None,
    }


def _figures(done: Sequence[Replayed]) -> dict[str, str]:
    cases, offered, same, seconds = _summary(done).values()
    return {
        "Past failures": str(cases),
        "Fixes offered": str(offered),
        "Fix rate": f"{same / cases:.0%} ({same} of {cases} got the author's fix)",
        "Precision": f"{same / offered:.0%} ({same} of {offered}; one that differs may be right too)"
        if offered
        else "-",
        "Median time to a fix": f"{seconds} s" if offered else "-",
    }


def _verdict(replayed: Replayed) -> str:
    return "the author's fix" if replayed.same else "another fix" if replayed.report.fixes else "no fix"


def _print_case(replayed: Replayed) -> None:
    from rich.console import Console

    from bot.cli.report import plain, print_diff

    console, case, report = Console(soft_wrap=True, highlight=False), replayed.case, replayed.report
    console.print(plain(f"{case.fix[:8]} {case.title}", "bold"))
    console.print(f"{_verdict(replayed).capitalize()}, after {report.stats.seconds:.1f} s")
    if report.fixes and not replayed.same:
        console.print("Ours", style="bold")
        print_diff(console, report.fixes[0].diff)
        console.print("The author's", style="bold")
    if report.fixes:
        print_diff(console, replayed.real_diff)
    console.print()


def _page(name: str, done: Sequence[Replayed]) -> str:
    from jinja2 import Template

    template: Template = Template(Path(__file__).with_name("replay.html").read_text("utf-8"), autoescape=True)
    return template.render(name=name, figures=_figures(done), cases=[(each, _verdict(each)) for each in done])
