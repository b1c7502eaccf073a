"""`sargam fix`."""

from typer.core import TyperCommand


class FixCommand(TyperCommand):
    pass


def fix() -> None:
    raise NotImplementedError
