"""Faults at random moments, while pull requests keep failing."""

import errno
import os
import random
import shutil
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress

import psutil

from bench.soak.installation import Installation, Machine
from bot.store.tables import Outcome, Run
from examples.loopback.world import Pull
from tests.bot.jobs.shop import LOG, answers, rows

_LONGEST_GAP = 2.5
_LONGEST_OUTAGE = 2.0
_FAULTS_A_PULL = 3


class Saboteur:
    def __init__(self, site: Installation, chance: random.Random, cleanup: ExitStack) -> None:
        self._site, self._chance, self._cleanup = site, chance, cleanup
        self.faults: list[Callable[[], None]] = [
            *(self.kill_web, self.kill_worker, self.damage_index, self.damage_mirror, self.expire_tokens),
            *(self.fail_requests, self.fail_a_post_that_lands, self.primary_rate_limit, self.secondary_rate_limit),
            *[self.fill_disk] * site.can_fill_disk,
            *[self.restart_database, self.lose_worker] * bool(site.postgres),
        ]

    def kill_web(self) -> None:
        web = [each for each in self._site.front.processes() if "bot.web.server" in _command(each)]
        _kill(self._chance.sample(web, min(len(web), 1)))

    def kill_worker(self) -> None:
        _kill(self._worker().processes()[:1])

    def lose_worker(self) -> None:
        """It freezes with its connections open, and a new machine takes its place."""
        machine = self._worker()
        frozen = machine.processes()
        for process in frozen:
            with suppress(psutil.Error):
                process.suspend()
        machine.retired.set()
        self._cleanup.callback(_kill, frozen)
        self._site.machines.remove(machine)
        self._site.add("worker")

    def restart_database(self) -> None:
        self._site.postgres.crash()
        time.sleep(self._chance.uniform(0, _LONGEST_OUTAGE))
        self._site.postgres.start()

    def fill_disk(self) -> None:
        ballast, until = self._site.disk / "ballast", time.monotonic() + self._chance.uniform(0.2, _LONGEST_OUTAGE)
        with ballast.open("wb") as file:
            while time.monotonic() < until:
                try:
                    os.posix_fallocate(file.fileno(), ballast.stat().st_size, shutil.disk_usage(ballast).free or 1)
                except OSError as error:
                    assert error.errno == errno.ENOSPC
                time.sleep(0.01)
        ballast.unlink()

    def damage_index(self) -> None:
        self._damage("vectors/*/*.faiss")

    def damage_mirror(self) -> None:
        part = self._chance.choice(["objects/**/*", "refs/**/*", "HEAD", "config"])
        self._damage(f"repositories/*/mirror.git/{part}")

    def expire_tokens(self) -> None:
        for token in list(self._site.hub.tokens.values()):
            token.expires = 0

    def fail_requests(self) -> None:
        for _ in range(self._chance.randint(1, 8)):
            self._site.hub.fail("", ({"message": "Server Error"}, self._chance.choice([500, 502, 503])))

    def fail_a_post_that_lands(self) -> None:
        self._site.hub.fail("POST .*/(reviews|comments|check-runs)", ({"message": "Bad Gateway"}, 502), lands=True)

    def primary_rate_limit(self) -> None:
        headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 3)}
        self._site.hub.fail("/api/", ({"message": "API rate limit exceeded"}, 403, headers))

    def secondary_rate_limit(self) -> None:
        self._site.hub.fail("/api/", ({"message": "You have exceeded a secondary rate limit"}, 429, {"retry-after": 2}))

    def _worker(self) -> Machine:
        machines = self._site.machines[bool(self._site.postgres) :]
        self._site.wait_for(lambda: any(machine.up.is_set() for machine in machines))
        return self._chance.choice([machine for machine in machines if machine.up.is_set()] or machines)

    def _damage(self, pattern: str) -> None:
        """Some files are emptied, cut short or overwritten."""
        with suppress(FileNotFoundError):
            files = sorted(path for each in self._site.machines for path in each.home.glob(pattern) if path.is_file())
            for path in self._chance.sample(files, -(-len(files) // 4)):
                content = path.read_bytes()
                path.chmod(0o644)
                path.write_bytes(self._chance.choice([b"", content[:-9], self._chance.randbytes(len(content))]))


def faults(site: Installation, count: int, seed: int) -> dict[str, float]:
    chance, shops, pulls = random.Random(seed), [site.shop() for _ in range(3)], []
    site.settle()
    with ExitStack() as cleanup:
        saboteur = Saboteur(site, chance, cleanup)
        # Every kind comes up once before any comes up again.
        rounds = (chance.sample(saboteur.faults, len(saboteur.faults)) for _ in range(count))
        for number, fault in enumerate([fault for round_ in rounds for fault in round_][:count]):
            if number % _FAULTS_A_PULL == 0:
                pulls.append(pull := site.red_pull(chance.choice(shops)))
                pull.fail_actions({"test": LOG}) if chance.random() < 0.6 else pull.say("/sargam fix")
            time.sleep(chance.uniform(0, _LONGEST_GAP))
            fault()
        site.settle()
    endings = Counter(map(_ending, pulls))
    assert not rows(site.front.bot, Run, outcome=Outcome.RUNNING) and not site.hub.violations
    return {"faults": count, "kinds": len(saboteur.faults), "pull requests": len(pulls), **endings}


def _ending(pull: Pull) -> str:
    checks, comments = pull.own_checks(), answers(pull)
    assert [check["status"] for check in checks] == ["completed"], f"{pull.html_url}: {checks}"
    assert len(comments) <= 1 and len(pull.reviews) <= 1, f"{pull.html_url}: {comments}"
    if pull.reviews:
        pull.repository.installed = False
        pull.apply_suggestions()
        assert b"POSTGAE" not in pull.repository.read(pull.head, "shop.py")
        return "suggestions"
    assert checks[0]["output"]["title"] == Outcome.CRASHED, f"{pull.html_url}: {checks}"
    return "visible failures"


def _command(process: psutil.Process) -> list[str]:
    with suppress(psutil.Error):
        return process.cmdline()
    return []


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
