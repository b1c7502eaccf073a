"""The checkers of JavaScript and TypeScript."""

from typing import Any

from worker.runners.checkers.tool import Tool

_BIOME: dict[str, Any] = {
    "refuses": r"^\S* ?(?:configuration|deserialize|internalError\S*) ━+\n\n.*|^Error: .*",
    "checking": "--write|--fix|--unsafe|--apply-unsafe",
    "unabridged": "--max-diagnostics=none",
}

TOOLS = (
    Tool(
        "Prettier",
        "format",
        r"prettier(?= |$)",
        says="Code style issues found",
        refuses=r"^\[error\] (?:Invalid|Cannot find|No files|Couldn't resolve).*",
        fix=("{} --write",),
        checking="--check|-c|--list-different|-l",
        formats="prettier --write --ignore-unknown",
        suffixes="[cm]?[jt]sx?|json|s?css|vue|md|ya?ml",
        configured=r'^\.prettierrc|^prettier\.config\.|"prettier":',
    ),
    Tool(
        "ESLint",
        "lint",
        r"eslint(?= |$)",
        says=r"^✖ \d+ problems? \(",
        refuses=r"(?<=^Oops! Something went wrong! :\(\n\n)ESLint: .*\n\n.*|^Invalid option .*",
        fix=("{} --fix",),
        checking="--fix(-dry-run)?",
    ),
    Tool(
        "Standard", "lint", r"(?:semi|ts-)?standard(?= |$)", says="^standard: Use ", fix=("{} --fix",), checking="--fix"
    ),
    Tool(
        "biome format",
        "format",
        r"biome format\b",
        fix=("{} --write",),
        formats="biome format --write --no-errors-on-unmatched",
        suffixes="[cm]?[jt]sx?|jsonc?|css",
        configured=r"^biome\.jsonc?$",
        **_BIOME,
    ),
    Tool("biome lint", "lint", r"biome lint\b", fix=("{} --write", "{} --apply"), **_BIOME),
    Tool(
        "Biome",
        "lint",
        r"biome (?:check|ci)\b",
        says=r" (lint/\S+|format) .*━━",
        fix=("biome check --write", "biome check --apply"),
        **_BIOME,
    ),
    Tool("tsc", "types", r"(?:vue-)?tsc(?= |$)", says=r"\berror TS\d+: ", refuses=r"\berror TS(?:5\d{3}|18003): .*"),
    Tool(
        "npm install",
        "generated",
        r"npm (?:ci|clean-install|install --package-lock-only)\b.*",
        says=r"`npm ci` can only install packages when",
        fix=("npm install --package-lock-only --ignore-scripts --no-audit",),
        lock="package-lock.json",
        verify="npm ci --dry-run --ignore-scripts --no-audit",
        refuses=r"^npm (?:error|ERR!) code E(?!USAGE).*",
    ),
)
