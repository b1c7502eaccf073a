"""Caps the memory of a repair's processes together. Resource limits cap only each one, and not what it shares."""

import os
import signal
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress

lazy import psutil

from worker.sandbox.bubblewrap import MEMORY_BYTES

TOTAL_BYTES = max(MEMORY_BYTES, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2)
_EVERY_SECONDS = 0.5


def watch_memory(roots: Callable[[], Iterable[int]], closed: threading.Event) -> None:
    """Until `closed`, kills the largest descendants of these processes whenever all of them exceed the cap."""
    while not closed.wait(_EVERY_SECONDS):
        # The resident size counts shared pages in each fork, but is much quicker to read.
        if sum(_sizes(roots(), exact=False).values()) <= TOTAL_BYTES:
            continue
        sizes = _sizes(roots(), exact=True)
        while sum(sizes.values()) > TOTAL_BYTES:
            largest = max(sizes, key=sizes.__getitem__)
            del sizes[largest]
            with suppress(ProcessLookupError):
                os.kill(largest, signal.SIGKILL)


def _sizes(roots: Iterable[int], exact: bool) -> dict[int, int]:
    sizes = {}
    for root in roots:
        with suppress(psutil.Error):
            for process in psutil.Process(root).children(recursive=True):
                with suppress(psutil.Error):
                    sizes[process.pid] = process.memory_info().rss
                    if exact:
                        sizes[process.pid] = process.memory_full_info().pss
    return sizes
