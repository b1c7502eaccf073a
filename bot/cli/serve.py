"""`sargam serve` and `sargam worker`."""

import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from index.errors import SargamError

if TYPE_CHECKING:
    from bot.jobs.service import Service
    from bot.jobs.settings import ServiceSettings


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    repairs: Annotated[bool, typer.Option(help="Repair here too, or leave that to `sargam worker`.")] = True,
) -> None:
    """Run the GitHub App: its webhook and one worker."""
    from bot.jobs import worker
    from bot.jobs.settings import ServiceSettings
    from bot.web import server

    settings = ServiceSettings.load()
    server.webhook_secret(settings)
    with server.listen(host, port) as listener, _working(settings, repairs) as service, server.serving(listener) as web:
        print(f"Listening for webhooks at http://{host}:{listener.getsockname()[1]}/webhook", flush=True)
        threading.Thread(target=worker.catch_up, args=(service,), daemon=True).start()
        worker.keep_watch(service, alive=lambda: web.poll() is None)
    raise SargamError("the webhook server stopped; its own messages are above")


def worker() -> None:
    """Take jobs from the queue that `sargam serve` fills."""
    from bot.jobs.settings import ServiceSettings
    from bot.jobs.worker import keep_watch

    with _working(ServiceSettings.load(), repairs=True) as service:
        print("Waiting for jobs", flush=True)
        keep_watch(service)


@contextmanager
def _working(settings: "ServiceSettings", repairs: bool) -> Iterator["Service"]:
    from bot.jobs.queue import EVENTS, PER_WORKER
    from bot.jobs.service import Service
    from bot.jobs.worker import working
    from worker.models.host import Models
    from worker.sandbox.bubblewrap import check_bubblewrap

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("bot").setLevel(logging.INFO)
    service = Service(settings)
    logging.getLogger(__name__).info("Signed in to %s as %s", settings.github_url, service.app.login)
    try:
        with ExitStack() as stack:
            if repairs:
                check_bubblewrap()
                service.models = stack.enter_context(Models(settings.model, settings.home))
                service.models.start()
            stack.enter_context(working(service, list(PER_WORKER) if repairs else [EVENTS]))
            yield service
    except (KeyboardInterrupt, SystemExit):
        # All is tidy by now. A thread may still be sitting out a rate limit, and Python would wait for it.
        sys.stdout.flush()
        os._exit(0)
