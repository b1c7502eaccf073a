import hmac
import json
import subprocess
import sys

import pytest

from bot.web.site import new_site
from bot.web.webhook import LARGEST_DELIVERY, webhook

STATUS = {"sha": "abc", "context": "ci", "state": "failure", "installation": {"id": 1}, "repository": {"id": 2}}


@pytest.fixture
def queued():
    return []


@pytest.fixture
def deliver(queued):
    site = new_site()
    site.register_blueprint(webhook("secret", 7, lambda task, _: queued.append(task)))
    client = site.test_client()

    def send(event, payload, signature=None):
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        if signature is None:
            signature = "sha256=" + hmac.new(b"secret", body, "sha256").hexdigest()
        return client.post(
            "/webhook", data=body, headers={"X-GitHub-Event": event, "X-Hub-Signature-256": signature}
        ).status_code

    return send


def test_a_signed_failure_is_queued(deliver, queued):
    assert deliver("status", STATUS) == 202
    assert len(queued) == 1


@pytest.mark.parametrize("signature", ["", "sha256=", "sha256=" + "0" * 64, "sha256=é"])
def test_a_bad_signature_gets_401_and_no_job(deliver, queued, signature):
    assert deliver("status", STATUS, signature) == 401
    assert not queued


@pytest.mark.parametrize(
    ("event", "payload", "status"),
    [
        ("status", b"{", 400),
        ("status", b"\xff\xff", 400),
        ("status", b"[" * 100_000, 400),
        ("status", [], 400),
        ("status", STATUS | {"installation": None}, 400),
        ("issue_comment", {"action": "created", "issue": 3}, 400),
        ("workflow_run", {"action": "completed"}, 400),
        ("status", b" " * (LARGEST_DELIVERY + 1), 413),
        ("status", STATUS | {"state": "success"}, 200),
        ("ping", {"zen": "Hello"}, 200),
        ("unheard_of", {}, 200),
        ("issue_comment", {"action": "created", "issue": {"number": 1}, "comment": {"body": "/sargam fix"}}, 200),
    ],
    ids=lambda value: str(value)[:20],
)
def test_other_deliveries_make_no_job(deliver, queued, event, payload, status):
    assert deliver(event, payload) == status
    assert not queued


def test_the_webhook_process_loads_nothing_heavy():
    code = "import sys, bot.web.server; sys.exit(bool({'torch', 'faiss', 'transformers'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
