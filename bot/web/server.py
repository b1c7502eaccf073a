"""Runs the Flask app under gunicorn, in a process of its own, so that a busy worker never delays an answer."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from flask import Flask
from gunicorn.app.base import BaseApplication
from sqlalchemy.orm import sessionmaker

from bot.jobs.queue import Queue
from bot.jobs.settings import ServiceSettings
from bot.logs import start_logging
from bot.web.dashboard.pages import pages
from bot.web.dashboard.signin import signin
from bot.web.monitoring import monitoring
from bot.web.site import new_site
from bot.web.webhook import webhook
from index.corpus import Corpus
from index.errors import SargamError

PR_SET_PDEATHSIG = 1

Role = Literal["serve", "worker"]


def webhook_secret(settings: ServiceSettings) -> str:
    if settings.webhook_secret is None:
        raise SargamError("SARGAM_WEBHOOK_SECRET is not set; run `sargam setup`, or set it to your App's secret")
    return settings.webhook_secret.get_secret_value()


def create_site(settings: ServiceSettings, whole: bool) -> Flask:
    """A worker's port has the monitoring alone."""
    site, queue, corpus = new_site(), Queue(settings), Corpus.open(settings.database_url, settings.home)
    sessions = sessionmaker(corpus.engine)
    site.register_blueprint(monitoring(sessions, queue, settings.metrics_token))
    if whole:
        site.register_blueprint(webhook(webhook_secret(settings), settings.app_id, queue.put))
        site.register_blueprint(signin(settings, sessions))
        site.register_blueprint(pages(settings, corpus, sessions, queue))
    return site


@contextmanager
def serving(listener: socket.socket, role: Role) -> Iterator[subprocess.Popen[bytes]]:
    # -I keeps the working directory and PYTHONPATH, which may hold someone else's `bot`, off the import path.
    command = [sys.executable, "-I", "-m", __name__, str(listener.fileno()), role, str(os.getpid())]
    with subprocess.Popen(command, pass_fds=[listener.fileno()], start_new_session=True) as process:
        try:
            yield process
        finally:
            process.terminate()


class Server(BaseApplication):  # type: ignore[misc]
    def load_config(self) -> None:
        options = {
            "bind": f"fd://{sys.argv[1]}",
            "threads": 8,
            "loglevel": "warning",
            "graceful_timeout": 3,
            "control_socket_disable": True,
            "on_starting": lambda _: start_logging(),
        }
        for name in options.keys() & self.cfg.settings.keys():
            self.cfg.set(name, options[name])

    def load(self) -> Flask:
        return create_site(ServiceSettings.load(), whole=sys.argv[2] == "serve")


if __name__ == "__main__":
    # If `sargam serve` is killed outright, we must let go of the port.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    # It may have been killed already, while we were importing.
    if os.getppid() == int(sys.argv[3]):
        Server().run()
