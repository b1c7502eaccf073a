"""How much the App may do on a repository. Apart from the rest, so that `--help` need not load SQLAlchemy."""

from enum import StrEnum


class Mode(StrEnum):
    OFF = "off"
    SHADOW = "shadow"
    ON_COMMAND = "on-command"
    AUTO = "auto"
