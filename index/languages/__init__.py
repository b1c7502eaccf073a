"""The languages that Sargam reads and repairs. Each is one small module, listed here."""

from index.languages.go import GO
from index.languages.java import JAVA
from index.languages.javascript import JAVASCRIPT
from index.languages.language import Language
from index.languages.python import PYTHON
from index.languages.rust import RUST
from index.languages.typescript import TYPESCRIPT

__all__ = ["LANGUAGES", "PYTHON", "Language", "language_of"]

LANGUAGES = (PYTHON, JAVA, JAVASCRIPT, TYPESCRIPT, GO, RUST)


def language_of(path: str) -> Language | None:
    return next((language for language in LANGUAGES if path.lower().endswith(language.suffixes)), None)
