"""The servers' log: JSON lines, or text on a terminal. Each entry says which job and run it belongs to."""

import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

from pythonjsonlogger.json import JsonFormatter

_subject: ContextVar[Mapping[str, object]] = ContextVar("subject", default=MappingProxyType({}))


@contextmanager
def about(**ids: object) -> Iterator[None]:
    """Adds these fields to whatever this thread logs meanwhile."""
    token = _subject.set({**_subject.get(), **{name: value for name, value in ids.items() if value is not None}})
    try:
        yield
    finally:
        _subject.reset(token)


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_add_subject)
    if sys.stderr.isatty():
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(_run)s%(message)s"))
    else:
        names = {"levelname": "level", "name": "logger"}
        handler.setFormatter(JsonFormatter("%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp=True))
    logging.captureWarnings(True)
    logging.getLogger().handlers = [handler]
    logging.getLogger("bot").setLevel(logging.INFO)
    # These two would otherwise write in formats of their own.
    for name in ("dbos", "gunicorn.error"):
        logging.getLogger(name).handlers = [handler]
        logging.getLogger(name).propagate = False


def _add_subject(record: logging.LogRecord) -> bool:
    subject = _subject.get()
    vars(record).update(subject, _run=f"run {subject['run']}: " if "run" in subject else "")
    return True
