import json
import os
import socket
import subprocess
import sys

import requests
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import create_engine
from sqlalchemy.orm import sessionmaker

from bot.store.tables import Run
from bot.web.monitoring import monitoring
from bot.web.site import new_site
from tests.bot.jobs.shop import LOG, RED, rows


def test_a_run_shows_in_the_metrics_and_in_log_lines_that_carry_its_id(bot, shop):
    def scrape():
        text = requests.get(f"{bot.url}/metrics", headers={"Authorization": "Bearer scrape"}).text
        assert shop.owner not in text
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return {(sample.name, *sample.labels.values()): sample.value for sample in samples}

    before = scrape()
    shop.open_pull(RED).fail_actions({"test": LOG})
    bot.settle()
    after = scrape()
    for name in [("sargam_runs", "fixed"), ("sargam_offers", "offered")]:
        assert after[name] == before.get(name, 0) + 1
    assert after["sargam_request_seconds_count", "webhook", "202"] > 0
    assert (after[("sargam_workers",)], after["sargam_jobs", "repairs", "waiting"]) == (1, 0)
    statuses = [requests.get(f"{bot.url}/{path}").status_code for path in ("health", "ready", "metrics")]
    assert statuses == [200, 200, 401]

    [run] = rows(bot, Run.id, repository=shop.id)
    entries = [entry for entry in map(json.loads, bot.log.splitlines()) if entry.get("repository") == shop.id]
    assert [entry["message"].split()[0] for entry in entries if entry.get("run") == run] == [
        "repairing",
        "Found",
        "posted",
    ]
    assert all(entry["job"] and entry["timestamp"] for entry in entries)


def test_a_web_process_whose_parent_died_while_it_started_lets_go_of_the_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "bot.web.server", str(listener.fileno()), "serve", str(os.getppid())]
        assert subprocess.run(command, pass_fds=[listener.fileno()], timeout=60).returncode == 0


def test_a_server_without_its_database_is_alive_but_not_ready(tmp_path):
    site = new_site()
    site.register_blueprint(monitoring(sessionmaker(create_engine(f"sqlite:///{tmp_path}/gone/sargam.db")), None, None))
    assert [site.test_client().get(path).status_code for path in ("/health", "/ready", "/metrics")] == [200, 503, 401]
