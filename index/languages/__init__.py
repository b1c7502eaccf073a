"""The languages whose history is read. Each is one small module, listed here."""

from index.languages.language import Language
from index.languages.python import PYTHON

__all__ = ["LANGUAGES", "PYTHON", "Language", "language_of"]

LANGUAGES = (PYTHON,)


def language_of(path: str) -> Language | None:
    return next((language for language in LANGUAGES if path.lower().endswith(language.suffixes)), None)
