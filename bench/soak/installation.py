"""A loopback GitHub, a database and Sargam's servers, each started again when it ends, as systemd would."""

import itertools
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from sqlalchemy.exc import OperationalError

from bot.jobs.queue import Queue
from bot.jobs.settings import ServiceSettings
from examples.loopback.bot import Bot
from examples.loopback.hub import Hub
from examples.loopback.world import Pull, Repository
from tests.bot.jobs.shop import BASE, NO_PLUGINS, RED
from tests.databases import Postgres
from tests.ports import free_port

_DISK = "256m"


class Machine:
    """One server with a home of its own."""

    def __init__(self, hub: Hub, home: Path, command: tuple[str, ...], settings: dict[str, object]) -> None:
        self.home, self.bot = home, Bot(hub, home, command, **settings)
        (home / "tmp").mkdir()
        self.bot.variables["TMPDIR"] = str(home / "tmp")
        self.up, self.retired = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._supervise)
        self._thread.start()

    def _supervise(self) -> None:
        while not self.retired.is_set():
            with suppress(RuntimeError), self.bot:
                self.up.set()
                while self.bot.process.poll() is None and not self.retired.wait(0.1):
                    pass
            self.up.clear()

    def processes(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [server := psutil.Process(self.bot.process.pid), *server.children(recursive=True)]
        return []

    def close(self) -> None:
        self.retired.set()
        self._thread.join()


class Installation:
    """On SQLite, one `sargam serve`. On PostgreSQL, one that only answers, and some workers."""

    def __init__(self, folder: Path, workers: int = 0, small_disk: bool = False, **settings: object) -> None:
        self.folder, self.disk = folder, folder / "disk"
        self._workers, self._settings = workers, settings
        self.can_fill_disk = small_disk and os.geteuid() == 0
        self._names = itertools.count(1)
        self.postgres: Postgres | None = None
        self.machines: list[Machine] = []

    @contextmanager
    def running(self) -> Iterator[Installation]:
        with ExitStack() as self._stack:
            self.hub = self._stack.enter_context(Hub(self.folder / "github"))
            self.disk.mkdir()
            if self.can_fill_disk:
                mount = ["mount", "-t", "tmpfs", "-o", f"size={_DISK}", "soak", self.disk]
                self.can_fill_disk = subprocess.run(mount, capture_output=True).returncode == 0
            if self.can_fill_disk:
                self._stack.callback(subprocess.run, ["umount", "--lazy", self.disk], check=True)
            if self._workers:
                self.postgres = self._stack.enter_context(Postgres(durable=True))
                self._settings["database_url"] = self.postgres.new_database()
            port = free_port()
            self.front = self.add("serve", "--port", str(port), *["--no-repairs"] * bool(self._workers))
            self.wait_for(self.front.up.is_set)
            for _ in range(self._workers):
                self.add("worker")
            self.queue = Queue(ServiceSettings.model_construct(database_url=self.front.bot.database_url))
            self._stack.callback(self.queue.close)
            self.wait_for(lambda: all(machine.up.is_set() for machine in self.machines))
            yield self

    def add(self, *command: str) -> Machine:
        name = f"machine-{next(self._names)}"
        settings = {**self._settings, "log": self.folder / f"{name}.log"}
        self.machines.append(machine := Machine(self.hub, self.disk / name, command, settings))
        self._stack.callback(machine.close)
        return machine

    def shop(self) -> Repository:
        repository = self.hub.create(f"team/shop-{next(self._names)}")
        repository.commit({"shop.py": BASE.replace("5", "4")} | NO_PLUGINS)
        # Something to learn, so that there is an index.
        repository.commit({"shop.py": BASE}, "Raise the postage")
        self.hub.install(repository)
        return repository

    def red_pull(self, repository: Repository) -> Pull:
        """Each is different, so that no cache keyed by content can hide a leak."""
        number = next(self._names)
        files = {path: code.replace("total", f"total_{number}") for path, code in RED.items()}
        return repository.open_pull(files, f"Add total {number}")

    def settle(self, seconds: float = 900) -> None:
        """Waits until every delivery has arrived and every job has ended."""
        self.wait_for(lambda: not self.hub.hooks.undelivered() and self._idle(), seconds)

    def _idle(self) -> bool:
        with suppress(OperationalError):
            return not self.queue.unfinished()
        return False

    def wait_for(self, condition: Callable[[], object], seconds: float = 120) -> None:
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"the logs are in {self.folder}")
            time.sleep(0.2)
