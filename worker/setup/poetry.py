"""Says in standard requirements what Poetry would install.

Poetry itself goes straight to PyPI and to the project's sources, past the operator's mirror and registries.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from packaging.utils import canonicalize_name

from worker.setup.sources import Sources

_CLAUSE = re.compile(r"(\^|~=|~|[<>!=]=|[<>=])? *v?(\d[\w.*+!-]*)")


def specifiers(constraint: str) -> list[str]:
    """One standard specifier for each of the constraint's alternatives."""
    return [
        ",".join(_clause(operator, version) for operator, version in _CLAUSE.findall(alternative))
        for alternative in re.split(r"\|\|?", constraint)
    ]


def _clause(operator: str, version: str) -> str:
    if operator not in ("^", "~"):
        return f"{'==' if operator in ('', '=') else operator}{version}"
    numbers = [int(number) for number in re.split(r"[^\d.]", version)[0].strip(".").split(".")]
    first_nonzero = next((at for at, number in enumerate(numbers) if number), len(numbers) - 1)
    kept = first_nonzero if operator == "^" else min(1, len(numbers) - 1)
    return f">={version.removesuffix('.*')},<{'.'.join(map(str, [*numbers[:kept], numbers[kept] + 1]))}"


def groups(poetry: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """Each group's dependencies, with the main ones under an empty name."""
    named = {name: group.get("dependencies", {}) for name, group in poetry.get("group", {}).items()}
    dev = {**poetry.get("dev-dependencies", {}), **named.get("dev", {})}
    return {"": poetry.get("dependencies", {}), **named, **({"dev": dev} if dev else {})}


def requirements(
    dependencies: Mapping[str, Any], wanted_optional: Collection[str], pinned: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Each requirement, with the name of the source that it must come from, if any."""
    for name, declared in dependencies.items():
        for variant in declared if isinstance(declared, list) else [declared]:
            details = {"version": variant} if isinstance(variant, str) else variant
            if name != "python" and (name in wanted_optional or not details.get("optional")):
                yield _requirement(name, details, canonicalize_name(name) in pinned), details.get("source", "")


def _requirement(name: str, details: Mapping[str, Any], pinned: bool) -> str:
    extras = f"[{','.join(details['extras'])}]" if details.get("extras") else ""
    if "path" in details:
        return f"./{details['path']}{extras}"
    if "git" in details or "url" in details:
        revision = details.get("rev") or details.get("tag") or details.get("branch")
        url = details.get("url") or f"git+{details['git']}" + (f"@{revision}" if revision else "")
        version = f" @ {url}" + (f"#subdirectory={details['subdirectory']}" if "subdirectory" in details else "")
    else:
        version = "" if pinned else specifiers(details.get("version", ""))[-1]
    platform = f"sys_platform == '{details['platform']}'" if "platform" in details else ""
    conditions = [details.get("markers", ""), platform, _python_marker(details.get("python", ""))]
    marker = " and ".join(f"({condition})" for condition in conditions if condition)
    return f"{name}{extras}{version}" + (f" ; {marker}" if marker else "")


def _python_marker(constraint: str) -> str:
    def condition(operator: str, version: str) -> str:
        return f"{'python_full_version' if version.count('.') > 1 else 'python_version'} {operator} '{version}'"

    alternatives = (_CLAUSE.findall(specifier) for specifier in specifiers(constraint))
    return " or ".join(" and ".join(condition(*clause) for clause in clauses) for clauses in alternatives if clauses)


def locked(sources: Sources) -> list[tuple[str, str]]:
    """Each locked package's name and constraint. An older lock does not say when each of two versions applies."""
    packages = sources.toml("poetry.lock").get("package", [])
    versions = Counter(package["name"] for package in packages)
    pins = []
    for package in packages:
        marker = package.get("markers", "") if versions[package["name"]] > 1 else ""
        if isinstance(marker, dict):
            marker = " or ".join(f"({each})" for each in marker.values())
        if package.get("source", {}).get("type", "legacy") == "legacy" and (marker or versions[package["name"]] == 1):
            pin = f"{package['name']}=={package['version']}" + (f" ; {marker}" if marker else "")
            pins.append((str(canonicalize_name(package["name"])), pin))
    return pins
