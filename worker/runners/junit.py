"""Reads JUnit XML reports, in the dialects of many runners."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser, fromstring

LARGEST_REPORT = 8 * 2**20


class RefusedReport(Exception):
    """The message completes the sentence "It was not read, because ..."."""


@dataclass(frozen=True)
class Case:
    holder: str
    """Its class, or else its suite."""
    name: str
    file: str
    status: Literal["passed", "failed", "skipped"]
    seconds: float
    text: str


class _WithoutDoctype(TreeBuilder):
    def doctype(self, name: str, public: str, system: str) -> None:
        raise RefusedReport("it has a document type, which could declare entities")


def read_junit(report: bytes | None) -> list[Case]:
    """None stands for a report that was too large to fetch."""
    if report is None or len(report) > LARGEST_REPORT:
        raise RefusedReport(f"it is larger than {LARGEST_REPORT >> 20} MB")
    try:
        return list(_cases(fromstring(report.lstrip(), XMLParser(target=_WithoutDoctype())), "", ""))
    except (ParseError, ValueError, LookupError, RecursionError) as error:
        raise RefusedReport(f"it is not well-formed XML ({error})") from None


def _cases(element: Element, suite: str, file: str) -> Iterator[Case]:
    file = element.get("file") or element.get("filepath") or file
    if element.tag != "testcase":
        for child in element:
            yield from _cases(child, element.get("name") or suite, file)
        return
    problems = [child for child in element if child.tag in ("failure", "error")]
    skipped = element.find("skipped") is not None or element.get("status") in ("skipped", "disabled", "notrun")
    text = ""
    for problem in problems[:1]:
        message, text = problem.get("message", ""), "".join(problem.itertext()).strip()
        text = text if message[:40].strip() in text else f"{message}\n{text}"
    time = element.get("time", "").replace(",", "")
    yield Case(
        element.get("classname", suite),
        element.get("name", ""),
        file,
        "failed" if problems else "skipped" if skipped else "passed",
        float(time) if re.fullmatch(r"\d{1,9}(\.\d*)?", time) else 0.0,
        text,
    )
