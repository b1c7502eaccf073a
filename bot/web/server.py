"""Runs the Flask app under gunicorn, in a process of its own, so that a busy worker never delays an answer."""

import ctypes
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from flask import Flask
from gunicorn.app.base import BaseApplication

from bot.jobs.queue import Queue
from bot.jobs.settings import ServiceSettings
from bot.web.webhook import create_app
from index.errors import SargamError

PR_SET_PDEATHSIG = 1


def webhook_secret(settings: ServiceSettings) -> str:
    if settings.webhook_secret is None:
        raise SargamError("SARGAM_WEBHOOK_SECRET is not set; set it to the GitHub App's webhook secret")
    return settings.webhook_secret.get_secret_value()


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise SargamError(f"cannot listen on {host}:{port} ({cause}); choose another --host or --port") from None


@contextmanager
def serving(listener: socket.socket) -> Iterator[subprocess.Popen[bytes]]:
    # -I keeps the working directory and PYTHONPATH, which may hold someone else's `bot`, off the import path.
    command = [sys.executable, "-I", "-m", __name__, str(listener.fileno())]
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
        }
        for name in options.keys() & self.cfg.settings.keys():
            self.cfg.set(name, options[name])

    def load(self) -> Flask:
        settings = ServiceSettings.load()
        return create_app(webhook_secret(settings), settings.app_id, Queue(settings).put)


if __name__ == "__main__":
    # If `sargam serve` is killed outright, we must let go of the port.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    Server().run()
