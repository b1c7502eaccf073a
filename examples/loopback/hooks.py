"""Signs and sends webhook deliveries, and keeps the log that GitHub keeps."""

import hmac
import json
import secrets
import uuid
from dataclasses import dataclass, field

import requests

from examples.loopback.schemas import complete
from examples.loopback.world import new_id, now


@dataclass(frozen=True)
class Delivery:
    event: str
    payload: dict
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))


class Hooks:
    def __init__(self, subscribed: list[str]) -> None:
        self.events = {*subscribed, "installation", "installation_repositories"}
        self.url: str | None = None
        self.secret = secrets.token_hex(16)
        self.held: list[Delivery] | None = None
        """While this is a list, deliveries wait in it, so that a test can repeat and reorder them."""
        self.attempts: list[tuple[dict, Delivery]] = []

    def send(self, event: str, facts: dict) -> None:
        schema = "Webhook" + f"{event}_{facts.get('action', '')}".title().replace("_", "")
        delivery = Delivery(event, complete(schema, facts))
        if event not in self.events:
            return
        if self.held is None:
            self.deliver(delivery)
        else:
            self.held.append(delivery)

    def signed(self, delivery: Delivery) -> tuple[dict[str, str], bytes]:
        body = json.dumps(delivery.payload).encode()
        headers = {
            "Content-Type": "application/json",
            "X-GitHub-Event": delivery.event,
            "X-GitHub-Delivery": delivery.guid,
            "X-Hub-Signature-256": "sha256=" + hmac.new(self.secret.encode(), body, "sha256").hexdigest(),
        }
        return headers, body

    def undelivered(self) -> set[str]:
        attempts = [attempt for attempt, _ in self.attempts]
        return {each["guid"] for each in attempts} - {
            each["guid"] for each in attempts if each["status_code"] in (200, 202)
        }

    def deliver(self, delivery: Delivery, redelivery: bool = False) -> None:
        headers, body = self.signed(delivery)
        try:
            status = requests.post(self.url, body, headers=headers, timeout=10).status_code if self.url else 0
        except requests.RequestException:
            status = 0
        attempt = {"id": new_id(), "guid": delivery.guid, "event": delivery.event, "delivered_at": now()}
        self.attempts.append((attempt | {"status_code": status, "redelivery": redelivery}, delivery))
