"""Many deliveries, repeated and out of order."""

import http.client
import json
import multiprocessing
import os
import random
import statistics
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from urllib.parse import urlsplit

from dbos import DBOSClient

from bench.soak.installation import Installation
from bot.jobs.queue import APPLICATION
from bot.web.events import task_for
from examples.loopback.world import STRANGER, Pull
from tests.bot.jobs.shop import LOG, answers

_DELIVERIES_A_PULL = 250
_PULLS_A_REPOSITORY = 4


def load(site: Installation, deliveries: int, rate: float, seed: int) -> dict[str, float]:
    hooks, chance = site.hub.hooks, random.Random(seed)
    count = max(deliveries // _DELIVERIES_A_PULL, 2)
    shops = [site.shop() for _ in range(-(-count // _PULLS_A_REPOSITORY))]
    site.settle()
    hooks.held = []
    pulls = [_busy_pull(site.red_pull(shops[number % len(shops)])) for number in range(count)]
    distinct, hooks.held = hooks.held, None
    requests = [hooks.signed(delivery) for delivery in distinct]
    requests += chance.choices(requests, k=deliveries - len(requests))
    chance.shuffle(requests)

    # From a session of its own, which Linux schedules apart, so that the sender's wait for a core is not counted.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), os.setsid) as sender:
        replies = sender.submit(_send, hooks.url, requests, rate).result()
    began = time.monotonic()
    site.settle()

    assert {status for status, _ in replies} == {200, 202}, "a delivery was refused"
    wanted = {task_for(delivery.event, delivery.payload, site.hub.app["id"]) for delivery in distinct} - {None}
    client = DBOSClient(system_database_url=site.front.bot.database_url, application_name=APPLICATION)
    done = {job.input["args"][0] for job in client.list_workflows(status="SUCCESS", load_output=False)}
    client.destroy()
    assert wanted <= done and not site.queue.failed(), "a job was lost"
    for pull in pulls:
        assert len(pull.reviews) == len(pull.suggestions()) == len(pull.own_checks()) == 1, pull.html_url
        assert len(set(answers(pull))) == len(answers(pull)), pull.html_url
        assert sum("/sargam stop" in answer for answer in answers(pull)) == 1, pull.html_url
    assert not site.hub.violations
    seconds = sorted(seconds for _, seconds in replies)
    return {
        "deliveries": len(replies),
        "distinct": len(distinct),
        "that name a job": sum(status == 202 for status, _ in replies),
        "suggestions": len(pulls),
        "median seconds": statistics.median(seconds),
        "99th centile": seconds[len(seconds) * 99 // 100],
        "slowest": seconds[-1],
        "seconds to drain": time.monotonic() - began,
    }


def _busy_pull(pull: Pull) -> Pull:
    """It is pushed to twice, fails a matrix at each head, and is talked about."""
    for round_ in range(3):
        if round_:
            pull.push({"notes.txt": str(round_)})
        pull.fail_actions({f"test (3.{minor})": LOG for minor in range(9, 14)})
        pull.fail_status("other-ci/tests")
        pull.say("Looks good to me.")
    pull.say("/sargam help")
    pull.say("/sargam fix")
    pull.say("/sargam fix", STRANGER)
    return pull


def _send(url: str, requests: list[tuple[dict[str, str], bytes]], rate: float) -> list[tuple[int, float]]:
    """Each status, and the time from when the delivery was due. A slow answer does not hold back the next one."""
    target, start = urlsplit(url), time.monotonic() + 0.5

    def send(number: int) -> tuple[int, float]:
        due, (headers, body) = start + number / rate, requests[number]
        time.sleep(max(due - time.monotonic(), 0))
        # GitHub makes a new connection for each.
        connection = http.client.HTTPConnection(target.netloc, timeout=10)
        connection.request("POST", target.path, body, headers | {"Connection": "close"})
        reply = connection.getresponse()
        json.load(reply)
        return reply.status, time.monotonic() - due

    with ThreadPoolExecutor(64) as pool:
        return list(pool.map(send, range(len(requests))))
