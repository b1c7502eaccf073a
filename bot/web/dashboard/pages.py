"""The dashboard's pages."""

import threading
import time
from typing import Any

from flask import Blueprint, abort, g, request
from sqlalchemy import ColumnElement
from sqlalchemy.orm import Session, sessionmaker
from werkzeug import Response

from bot.jobs.queue import Queue
from bot.jobs.settings import ServiceSettings
from bot.reviews.wording import SIDES
from bot.store.tables import Installed, Outcome, Run
from bot.store.visits import visit_of
from bot.web.dashboard.signin import cookie_secret, turn_away
from bot.web.dashboard.view import UNREPRODUCED, Period, View
from bot.web.site import page
from index.corpus import Corpus

RUNS_A_PAGE = 30
MOST_HITS = 10
LONGEST_QUERY = 500
LARGEST_ID = 2**31 - 1
UNSEEN = "There is no such page, or it is about a repository that you may not read."


def pages(settings: ServiceSettings, corpus: Corpus, sessions: sessionmaker[Session], queue: Queue) -> Blueprint:
    routes = Blueprint("dashboard", __name__)
    searching = threading.Lock()

    @routes.before_request
    def admit() -> Response | None:
        g.session = sessions()
        g.visit = visit_of(g.session, cookie_secret())
        if g.visit is None:
            return turn_away(settings)
        g.view = View(g.session, g.visit)
        return None

    @routes.teardown_request
    def close(_: BaseException | None) -> None:
        g.session.close()

    @routes.context_processor
    def shared() -> dict[str, Any]:
        return {"github": settings.github_url, "Outcome": Outcome, "sides": SIDES, "now": time.time()}

    @routes.get("/")
    def runs() -> str:
        only, before = _chosen(), request.args.get("before", LARGEST_ID, int)
        found = g.view.runs(*_within(only), Run.id < min(abs(before), LARGEST_ID), limit=RUNS_A_PAGE + 1)
        jobs = [job for job in g.view.jobs(queue.jobs()) if not only or job.task.repository == only.id]
        return page("runs", only=only, jobs=jobs, runs=found[:RUNS_A_PAGE], more=len(found) > RUNS_A_PAGE)

    @routes.get(f"/runs/<int(max={LARGEST_ID}):number>")
    def run(number: int) -> str:
        [(found, state, url)] = g.view.runs(Run.id == number, limit=1) or abort(404, UNSEEN)
        precedents = [patch for patch in found.details.get("precedents", ()) if g.view.may_see(patch["repository"])]
        failures: dict[str, list[str]] = {}
        for test in found.details.get("failing") or found.tests:
            failures.setdefault(found.details.get("errors", {}).get(test, ""), []).append(test)
        return page(
            "run", run=found, state=state, url=url, details=found.details, failures=failures, precedents=precedents
        )

    @routes.get("/repositories")
    def repositories() -> str:
        return page("repositories", statuses=g.view.statuses(list(g.view.repositories.values())))

    @routes.get("/repositories/<path:name>")
    def repository(name: str) -> str:
        only = g.view.named(name) or abort(404, UNSEEN)
        [status] = g.view.statuses([only])
        causes = {outcome: g.view.runs(*_within(only), Run.outcome == outcome, limit=3) for outcome in UNREPRODUCED}
        return page("repository", status=status, causes=causes, patches=g.view.patches(only))

    @routes.get("/search")
    def search() -> str:
        only, text = _chosen(), request.args.get("q", "").strip()
        if len(text) > LONGEST_QUERY:
            abort(400, f"A search can be {LONGEST_QUERY} characters long. Give one line of code, or a few words.")
        with searching:
            hits = corpus.find(g.view.corpus(only), text, None, MOST_HITS) if text else []
        return page("search", only=only, text=text, hits=hits, patches=g.view.patches(only))

    @routes.get("/charts")
    def charts() -> str:
        only = _chosen()
        weeks = g.view.weeks(*_within(only))
        sums = (sum(getattr(week, name) for week in weeks) for name in ("offered", "accepted", "seconds"))
        return page("charts", only=only, weeks=weeks, total=Period(weeks[0].start, *sums))

    return routes


def _chosen() -> Installed | None:
    name = request.args.get("repository")
    return (g.view.named(name) or abort(404, UNSEEN)) if name else None


def _within(only: Installed | None) -> list[ColumnElement[bool]]:
    return [Run.repository == only.id] if only else []
