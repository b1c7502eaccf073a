"""Lives in an environment's site-packages, and points it at the checkout of whichever job is using it."""

from __future__ import annotations

import os
import sys


def _root() -> str:
    if "SARGAM_CHECKOUT" in os.environ:
        return os.environ["SARGAM_CHECKOUT"]
    try:
        # Tests often start Python with variables of their own choosing.
        with open("/etc/sargam-checkout", "rb") as file:
            return os.fsdecode(file.read())
    except FileNotFoundError:
        return "/nonexistent"


ROOT = _root()


def add(folder: str) -> None:
    path = os.path.normpath(os.path.join(ROOT, folder))
    if os.path.isdir(path) and path not in sys.path:
        sys.path.append(path)


def link(built: str, names: list[str]) -> None:
    """Supplies what the build left in its own copy of the checkout, such as version files and compiled modules."""
    for name in names:
        try:  # noqa: SIM105 (importing contextlib would slow every start of Python)
            os.symlink(os.path.join(built, name), os.path.join(ROOT, name))
        except OSError:
            pass
