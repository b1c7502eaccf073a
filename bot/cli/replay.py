"""`sargam replay`: what Sargam would have done about a repository's own past failures."""

import json
import statistics
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from bot.cli.fix import BudgetOption, EnvOption, JsonOption, ModelOption, PathArgument, option, read_request
from index.errors import SargamError
from worker.replay.case import Kind

if TYPE_CHECKING:
    from worker.replay.trial import Replayed

_COMMITS_PER_CASE = 20
_COLUMNS = {
    "Share of red": "share",
    "Cases": "cases",
    "Offered": "offered",
    "Green": "green",
    "Within rule": "within_rule",
    "Author's": "same",
    "Wrong side": "wrong_side",
}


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
    program, *words = (
        context.meta["test_command"]
        or project.test
        or own_command(root, project.folder, git(root, "ls-files", "-z").split("\0"), request.variables)
    )
    if "/" in program and (root / project.folder / program).parent.with_name("pyvenv.cfg").exists():
        program = str(root / project.folder / program)
    request = replace(request, checks=(), project=replace(project, test=(program, *words)))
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
            asdict(each.case)
            | asdict(each.judgement)
            | {"green": each.green, "real_diff": each.real_diff, "report": as_data(each.report)}
            for each in done
        ]
        print(json.dumps({"summary": {**_summary(done), "kinds": _by_kind(done)}, "cases": rows}))
    elif done:
        for kind, *cells in _table(done):
            print(f"{kind:<10}", *map(str.rjust, cells, map(len, _COLUMNS), strict=True), sep="  ")
        print("", *(f"{name:<28}{value}" for name, value in _figures(done).items()), f"\nWritten to {html}", sep="\n")
    else:
        print(
            "No past failure could be reproduced. Replay needs small commits that turn a test, formatter, linter or "
            "type checker green, and an environment in which those commits' checks still run."
        )


def _summary(done: Sequence[Replayed]) -> dict[str, Any]:
    seconds = [each.report.stats.seconds for each in done if each.report.fixes]
    return {
        "cases": len(done),
        "offered": len(seconds),
        "green": sum(each.green for each in done),
        "within_rule": sum(each.green and not each.judgement.broken_rule for each in done),
        "same": sum(each.judgement.same for each in done),
        "wrong_side": sum(each.judgement.wrong_side for each in done),
        "median_seconds": round(statistics.median(seconds), 1) if seconds else None,
    }


def _by_kind(done: Sequence[Replayed]) -> dict[str, dict[str, Any]]:
    """A bug whose test came with its fix was never a red commit, so it has no share."""
    red = sum(each.case.kind != "new-test" for each in done)
    groups = {kind: [each for each in done if each.case.kind == kind] for kind in get_args(Kind)}
    return {
        kind: {"share": None if kind == "new-test" else round(len(own) / red, 3), **_summary(own)}
        for kind, own in groups.items()
        if own
    }


def _table(done: Sequence[Replayed]) -> list[list[str]]:
    rows = [["Kind", *_COLUMNS]]
    for kind, figures in _by_kind(done).items():
        figures["share"] = f"{figures['share']:.0%}" if figures["share"] else "-"
        rows.append([kind, *(str(figures[key]) for key in _COLUMNS.values())])
    return rows


def _figures(done: Sequence[Replayed]) -> dict[str, str]:
    cases, offered, same, seconds = itemgetter("cases", "offered", "same", "median_seconds")(_summary(done))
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
    if not replayed.report.fixes:
        return "no fix"
    if rule := replayed.judgement.broken_rule:
        return f"a wrong fix: it {rule}"
    if not replayed.green:
        return "a fix that stays red"
    return "the author's fix" if replayed.judgement.same else "another fix"


def _print_case(replayed: Replayed) -> None:
    from rich.console import Console

    from bot.cli.report import plain, print_diff

    console, case, report = Console(soft_wrap=True, highlight=False), replayed.case, replayed.report
    console.print(plain(f"{case.fix[:8]} {case.title} ({case.kind})", "bold"))
    console.print(f"{_verdict(replayed).capitalize()}, after {report.stats.seconds:.1f} s")
    if report.fixes and not replayed.judgement.same:
        console.print("Ours", style="bold")
        print_diff(console, report.fixes[0].diff)
        console.print("The author's", style="bold")
    if report.fixes:
        print_diff(console, replayed.real_diff)
    console.print()


def _page(name: str, done: Sequence[Replayed]) -> str:
    from jinja2 import Template

    template: Template = Template(Path(__file__).with_name("replay.html").read_text("utf-8"), autoescape=True)
    cases = [(each, _verdict(each)) for each in done]
    return template.render(name=name, figures=_figures(done), table=_table(done), cases=cases)
