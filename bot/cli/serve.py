"""`sargam serve` and `sargam worker`."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Annotated
lazy import logging
lazy import threading

import typer
lazy import psutil

from index.errors import SargamError
lazy from bot.jobs.queue import EVENTS, PER_WORKER
lazy from bot.jobs.service import Service
lazy from bot.jobs.settings import ServiceSettings
lazy from bot.jobs.watch import keep_tidy, keep_up, keep_watch
lazy from bot.jobs.worker import working
lazy from bot.logs import start_logging
lazy from bot.web.listening import listen, local_url
lazy from bot.web.server import Role, serving, webhook_secret
lazy from worker.models.host import Models
lazy from worker.sandbox.bubblewrap import check_bubblewrap

_NICENESS = 10

Host = Annotated[str, typer.Option(help="The address to listen on.")]


def serve(
    host: Host = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    repairs: Annotated[bool, typer.Option(help="Repair here too, or leave that to `sargam worker`.")] = True,
) -> None:
    """Run the GitHub App: its webhook, its dashboard and one worker."""
    _run("serve", host, port, repairs)


def worker(
    host: Host = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Answer health checks on this port.")] = None,
) -> None:
    """Take jobs from the queue that `sargam serve` fills."""
    _run("worker", host, port, repairs=True)


def _run(role: Role, host: str, port: int | None, repairs: bool) -> None:
    settings, log = ServiceSettings.load(), logging.getLogger(__name__)
    if role == "serve":
        webhook_secret(settings)
    with ExitStack() as stack:
        listener = None if port is None else stack.enter_context(listen(host, port))
        service = stack.enter_context(_working(settings, repairs))
        web = stack.enter_context(serving(listener, role)) if listener else None
        _give_way_to_the_webhook(web.pid if web else 0)
        if listener and role == "serve":
            log.info("Listening for webhooks at %s/webhook", local_url(listener))
            threading.Thread(target=keep_up, args=(service,), daemon=True).start()
        else:
            log.info("Waiting for jobs")
        threading.Thread(target=keep_tidy, args=(service,), daemon=True).start()
        keep_watch(service, alive=lambda: web is None or web.poll() is None)
    raise SargamError("the web server stopped; its own messages are above")


def _give_way_to_the_webhook(web: int) -> None:
    """Linux keeps a priority for each thread, and whatever one starts inherits it."""
    own = psutil.Process()
    for process in (own, *(child for child in own.children() if child.pid != web)):
        with suppress(psutil.Error, ProcessLookupError):
            for thread in process.threads():
                os.setpriority(os.PRIO_PROCESS, thread.id, max(_NICENESS, process.nice()))


@contextmanager
def _working(settings: ServiceSettings, repairs: bool) -> Iterator[Service]:
    start_logging()
    service = Service(settings)
    if repairs:
        check_bubblewrap()
    logging.getLogger(__name__).info("Signed in to %s as %s", settings.github_url, service.app.login)
    try:
        with ExitStack() as stack:
            if repairs:
                service.models = stack.enter_context(Models(settings.model, settings.home))
                service.models.start()
            stack.enter_context(working(service, list(PER_WORKER) if repairs else [EVENTS]))
            yield service
    except KeyboardInterrupt, SystemExit:
        logging.getLogger(__name__).info("Stopped")
        # All is tidy by now. A thread may still be sitting out a rate limit, and Python would wait for it.
        sys.stdout.flush()
        os._exit(0)
