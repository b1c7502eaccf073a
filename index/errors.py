"""The error that users are meant to read."""


class SargamError(Exception):
    """Bad usage or set-up. The message is one line that names the cause and the remedy."""
