"""Repairs the tests that CI named."""

from dataclasses import replace
from pathlib import Path

from index.corpus import History
from worker.contract.report import Report
from worker.contract.request import Request, UnknownTest
from worker.models.host import Models
from worker.repair import repair

MOST_TARGETS = 200


def repair_named(checkout: Path, request: Request, history: History, models: Models | None) -> tuple[Request, Report]:
    """Where CI ran a test that our command does not collect, we go by what fails here. Returns the request as run."""
    try:
        return request, repair(checkout, request, history, models)
    except UnknownTest:
        request = replace(request, targets=())
        return request, repair(checkout, request, history, models)
