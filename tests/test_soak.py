"""`make soak`, in small."""

from bench.soak.faults import faults
from bench.soak.installation import Installation
from bench.soak.load import load
from tests.databases import postgres  # noqa: F401


def test_repeated_and_reordered_deliveries_lose_nothing_and_repeat_nothing(tmp_path):
    with Installation(tmp_path).running() as site:
        assert load(site, deliveries=300, rate=100, seed=1)["suggestions"] == 2


def test_every_job_ends_in_one_result_whatever_goes_wrong(tmp_path, postgres):  # noqa: F811
    with Installation(tmp_path, workers=1, small_disk=True, worker_timeout=4).running() as site:
        assert faults(site, count=12, seed=1)["pull requests"] == 4
