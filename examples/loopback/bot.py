"""Runs the real `sargam` command against the loopback GitHub."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar
from urllib.parse import urlsplit

from bot.jobs.queue import Queue
from bot.jobs.settings import ServiceSettings
from examples.loopback.hub import Hub

SARGAM = str(Path(sys.executable).with_name("sargam"))

T = TypeVar("T")


class Bot:
    """`sargam serve`, or `sargam worker`, for the length of a `with` block. Settings are named in lower case."""

    def __init__(
        self,
        hub: Hub,
        home: Path,
        command: tuple[str, ...] = ("serve", "--port", "0"),
        log: Path | None = None,
        program: Path | str = SARGAM,
        **settings: object,
    ):
        home.mkdir(parents=True, exist_ok=True)
        self.hub, self.home, self.command = hub, home, (program, *command)
        # Tests run in the environment that runs Sargam, which has pytest, so that nothing need be downloaded.
        defaults = {"home": home, "database_url": f"sqlite:///{home / 'sargam.db'}", "environment": sys.prefix}
        chosen = {f"SARGAM_{name.upper()}": str(value) for name, value in (defaults | settings).items()}
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("SARGAM_")}
        self.variables = inherited | {"NO_PROXY": "127.0.0.1", "SARGAM_MODEL": "none"} | hub.variables() | chosen
        self.database_url = chosen["SARGAM_DATABASE_URL"]
        self._log = log or home.parent / f"{home.name}-{id(self)}.log"

    def __enter__(self) -> Self:
        with self._log.open("ab") as log:
            self._logged = log.tell()
            self.process = subprocess.Popen(self.command, env=self.variables, stdout=log, stderr=log)
        self.queue = Queue(ServiceSettings.model_construct(database_url=self.database_url))
        try:
            ready = self.wait_for(
                lambda: re.search(r"(?s)webhooks at (\S+/webhook).*Caught up|Waiting for jobs", self.log)
            )
        except BaseException:
            self.__exit__()
            raise
        self.hub.hooks.url = ready[1] or self.hub.hooks.url
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()
        self.queue.close()

    @property
    def url(self) -> str:
        return self.hub.hooks.url.removesuffix("/webhook")

    @property
    def log(self) -> str:
        """Since it was last started."""
        return self._log.read_bytes()[self._logged :].decode(errors="replace")

    def run(self, *arguments: str) -> str:
        """Another `sargam` command, with the same settings."""
        return subprocess.check_output([SARGAM, *arguments], env=self.variables, text=True)

    def dashboard_link(self) -> str:
        return self.url + urlsplit(self.run("dashboard").strip()).path

    def wait_for(self, condition: Callable[[], T], seconds: float = 180) -> T:
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"sargam stopped, or took too long:\n{self.log}")
            time.sleep(0.05)
        return result

    def settle(self, seconds: float = 180) -> None:
        """Waits until every job has ended."""
        self.wait_for(lambda: not self.queue.unfinished(), seconds)
