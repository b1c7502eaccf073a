"""GitHub sends each delivery once. It keeps them for three days, and sends one again when asked."""

import logging
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from typing import Any

from bot.github.api import GitHubError
from bot.github.app import App

_OVERLAP = timedelta(minutes=2)
"""A delivery is listed only some time after it was sent."""

log = logging.getLogger(__name__)


class Deliveries:
    def __init__(self, app: App) -> None:
        self._app = app
        self._since = datetime.min.replace(tzinfo=UTC)

    def ask_for_missed(self) -> bool:
        """Reads the log as far back as the last call did not. True if deliveries that were sent again failed too."""
        api = self._app.api()
        attempts = list(takewhile(lambda each: _sent(each) >= self._since, api.pages("/app/hook/deliveries")))
        if missed := missed_among(attempts):
            log.info("asking GitHub for %d missed deliveries", len(missed))
        for attempt in missed:
            try:
                api.post(f"/app/hook/deliveries/{attempt['id']}/attempts")
            except GitHubError as error:
                if error.transient:
                    raise
                log.warning("%s", error)
        self._since = max((_sent(each) - _OVERLAP for each in attempts), default=self._since)
        return any(attempt["redelivery"] for attempt in missed)


def missed_among(attempts: list[Any]) -> list[Any]:
    """The latest attempt at each delivery that never got through, oldest first. GitHub lists the newest first."""
    # A 4xx other than a refused signature is our own verdict on the payload, and would only be repeated.
    settled = {each["guid"] for each in attempts if each["status_code"] in (200, 202, 400, 413)}
    return list({each["guid"]: each for each in reversed(attempts) if each["guid"] not in settled}.values())


def _sent(attempt: Any) -> datetime:
    return datetime.fromisoformat(attempt["delivered_at"])
