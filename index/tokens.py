"""Splits fragments of code into tokens. A fragment need not parse, so this is a lexer and not a grammar."""

from typing import Literal, NamedTuple

from index.languages import PYTHON, Language

Kind = Literal["comment", "string", "number", "keyword", "name", "operator"]


class Token(NamedTuple):
    text: str
    kind: Kind
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def tokenize(code: str, language: Language = PYTHON) -> list[Token]:
    """The fragment's tokens with their offsets, without white space and comments."""
    keywords = language.keywords
    return [
        Token(match[0], "keyword" if match[0] in keywords else match.lastgroup, match.start())  # type: ignore[arg-type]
        for match in language.lexer.finditer(code)
        if match.lastgroup != "comment"
    ]


def spelling(code: str, language: Language = PYTHON) -> list[str]:
    """The tokens' texts in neutral words (`and` for `&&`, `None` for `null`), with one kind of quote for strings."""
    texts = [match[0] for match in language.lexer.finditer(code) if match.lastgroup != "comment"]
    if synonyms := language.synonyms:
        texts = [synonyms.get(text, text) for text in texts]
    return texts if language.characters else [text.replace("'", '"') for text in texts]
