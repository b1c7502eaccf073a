"""Health, readiness and Prometheus metrics. None of them names a repository."""

import hmac
import time
from collections.abc import Iterator

from flask import Blueprint, Response, g, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from pydantic import SecretStr
from sqlalchemy import func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session, sessionmaker

from bot.jobs.queue import PER_WORKER, Queue
from bot.store.tables import Heartbeat, Offer, Outcome, Run

_WORKERS = select(func.count()).where(Heartbeat.beats >= 0)


def monitoring(sessions: sessionmaker[Session], queue: Queue, token: SecretStr | None) -> Blueprint:
    routes, registry = Blueprint("monitoring", __name__), CollectorRegistry()
    registry.register(Installation(sessions, queue))
    ProcessCollector(registry=registry)
    answered = Histogram("sargam_request_seconds", "Time to answer", ["part", "status"], registry=registry)

    @routes.before_app_request
    def begin() -> None:
        g.began = time.monotonic()

    @routes.after_app_request
    def count(response: Response) -> Response:
        answered.labels(request.blueprint or "none", response.status_code).observe(time.monotonic() - g.began)
        return response

    @routes.get("/health")
    def health() -> dict[str, str]:
        return {"message": "ok"}

    @routes.get("/ready")
    def ready() -> tuple[dict[str, str], int]:
        try:
            with sessions() as session:
                session.scalar(_WORKERS)
        except DBAPIError:
            return {"message": "the database does not answer"}, 503
        return {"message": "ok"}, 200

    @routes.get("/metrics")
    def metrics() -> Response:
        # The webhook's port is open to the world.
        given = request.headers.get("Authorization", "").encode()
        if not (token and hmac.compare_digest(given, f"Bearer {token.get_secret_value()}".encode())):
            remedy = "Set SARGAM_METRICS_TOKEN, and send it as a bearer token.\n"
            return Response(remedy, 401, {"WWW-Authenticate": "Bearer"}, mimetype="text/plain")
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)

    return routes


class Installation(Collector):
    """Read from the database, so that one scrape covers every worker. They are gauges, as old runs are deleted."""

    def __init__(self, sessions: sessionmaker[Session], queue: Queue) -> None:
        self._sessions, self._queue = sessions, queue

    def collect(self) -> Iterator[Metric]:
        runs = GaugeMetricFamily("sargam_runs", "Runs on record", labels=["outcome"])
        seconds = GaugeMetricFamily("sargam_run_seconds", "Time spent on those runs", labels=["outcome"])
        offers = GaugeMetricFamily("sargam_offers", "Fixes, by what became of them", labels=["state"])
        with self._sessions() as session:
            by_outcome = select(Run.outcome, func.count(), func.sum(Run.seconds)).group_by(Run.outcome)
            totals = {outcome: (number, spent) for outcome, number, spent in session.execute(by_outcome)}
            for state, number in session.execute(select(Offer.state, func.count()).group_by(Offer.state)):
                offers.add_metric([state], number)
            workers = session.scalar(_WORKERS)
        for outcome in Outcome:
            for family, value in zip((runs, seconds), totals.get(outcome, (0, 0)), strict=True):
                family.add_metric([outcome.name.lower()], value)
        jobs = GaugeMetricFamily("sargam_jobs", "Jobs that wait, run or have failed", labels=["queue", "state"])
        waits = GaugeMetricFamily("sargam_longest_wait_seconds", "The age of the oldest waiting job", labels=["queue"])
        unfinished, failed, now = self._queue.jobs(), self._queue.failed(), time.time()
        for name in PER_WORKER:
            waiting = [job.since for job in unfinished if job.queue == name and not job.running]
            jobs.add_metric([name, "waiting"], len(waiting))
            jobs.add_metric([name, "running"], sum(job.queue == name and job.running for job in unfinished))
            jobs.add_metric([name, "failed"], failed[name])
            waits.add_metric([name], now - min(waiting, default=now))
        yield from (runs, seconds, offers, jobs, waits)
        yield GaugeMetricFamily("sargam_workers", "Processes that take jobs", workers)
