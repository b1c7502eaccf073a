"""Python's checkers."""

from worker.runners.checkers.tool import Tool

_RUFF_REFUSES = r"ruff failed\n(?: .*\n)+|^error: (?:unexpected argument|invalid value|Found argument).*"
_USAGE = r"^\S+: error: (?:unrecognized|argument).*"

TOOLS = (
    Tool(
        "ruff format",
        "format",
        r"ruff format\b",
        says=r"^Would reformat: |^unformatted: File would",
        refuses=_RUFF_REFUSES,
        fix=("{}",),
        checking=r"--check|--diff|--output-format[ =]\S+",
        formats="ruff format --force-exclude",
        suffixes="pyi?",
        configured=r"^\[(tool\.ruff\.)?format\]|ruff[ -]format",
    ),
    Tool(
        "ruff",
        "lint",
        r"ruff(?: check\b|(?= |$))",
        says=r"fixable with (the )?`--fix`|^[A-Z]+\d+ .*\n *--> ",
        refuses=_RUFF_REFUSES,
        fix=("{} --fix --no-unsafe-fixes", "{} --fix"),
        checking=r"--(no-)?fix|--fix-only|--diff|--unsafe-fixes|--statistics",
    ),
    Tool(
        "black",
        "format",
        r"black(?= |$)",
        says=r"^would reformat ",
        refuses=r"^(?:Error: |Oh no!.*The required version).*",
        fix=("{}",),
        checking="--check|--diff",
        formats="black",
        suffixes="pyi?",
        configured=r"^\[tool\.black\]|id: black$|\bblack .*--check|\bblack --check",
    ),
    Tool(
        "isort",
        "format",
        r"isort(?= |$)",
        says="Imports are incorrectly sorted",
        refuses=rf"{_USAGE}|^isort\.exceptions\..*",
        fix=("{}",),
        checking="--check(-only)?|-c|--diff|--?df",
        suffixes="pyi?",
    ),
    Tool(
        "flake8",
        "lint",
        r"(?:p?flake8|pycodestyle|pyflakes)(?= |$)",
        says=r"\.py:\d+:\d+: [A-Z]+\d+ ",
        refuses=rf"{_USAGE}|critical error during execution of Flake8:\n.*|^ValueError: .*",
    ),
    Tool("pylint", "lint", r"pylint(?= |$)", says=r"^\*{13} Module ", refuses=rf"{_USAGE}|: F00\d\d: .*"),
    Tool(
        "mypy",
        "types",
        r"mypy(?= |$)",
        says=r"^Found \d+ errors? in \d+ files? \(",
        refuses=r"^mypy: (?:error: |can(?:'t|not) ).*|error: (?:Error importing plugin|INTERNAL ERROR).*",
    ),
    Tool(
        "pyright",
        "types",
        r"(?:based)?pyright(?= |$)",
        says=r"^\d+ errors?, \d+ warnings?, \d+ (informations?|notes?)",
        refuses=r"^(?:Config file .* could not be|Unexpected option|.*nodeenv failed).*",
    ),
    Tool("ty", "types", r"(?:ty|pyrefly) check\b"),
    Tool(
        "codespell",
        "lint",
        r"codespell(?= |$)",
        says=r":\d+: \S+ ==> ",
        refuses=rf"{_USAGE}|^ERROR: .*",
        fix=("{} --write-changes",),
        spelling=True,
    ),
    Tool(
        "makemigrations",
        "generated",
        r"\S*(?:manage\.py|django(?:-admin)?) makemigrations\b",
        says=r"^Migrations for '",
        refuses=r"^\S*ImproperlyConfigured: .*",
        fix=("{} --noinput",),
        checking="--check|--dry-run",
    ),
    Tool(
        "uv lock",
        "generated",
        r"uv (?:lock\b.*|sync\b.* --locked\b.*)",
        says=r"lockfile at `uv\.lock` needs to be updated",
        fix=("uv lock",),
        lock="uv.lock",
        verify="uv lock --locked",
        refuses=r"^error: (?:Failed to (?:fetch|parse|download)|Request failed|No interpreter).*"
        r"|Network connectivity is disabled.*",
    ),
    Tool(
        "poetry lock",
        "generated",
        r"poetry (?:check|lock)\b.*",
        says=r"pyproject\.toml changed significantly|poetry\.lock is not consistent",
        # Before version 2, Poetry updates every package unless it is told not to. Since then it refuses the option.
        fix=("poetry lock --no-update", "poetry lock"),
        refuses=r'^The option "\S+" does not exist|^All attempts to connect.*',
        lock="poetry.lock",
    ),
)
