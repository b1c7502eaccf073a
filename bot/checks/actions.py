"""The commands behind the common linter actions."""

import re
from collections.abc import Callable, Mapping

from bot.checks.workflows import Step

type Inputs = Mapping[str, str]


def _pinned(package: str, version: str) -> str:
    version = f"=={version.removeprefix('v')}" if re.fullmatch(r"v?\d[\d.]*", version) else version.replace(" ", "")
    return f"pip install '{package}{version}'\n" if re.fullmatch(r"[<>=~!][\w.,<>=~!*]+", version) else ""


def _ruff(given: Inputs) -> str:
    return f"{_pinned('ruff', given.get('version', ''))}ruff {given.get('args', 'check')} {given.get('src', '.')}"


def _black(given: Inputs) -> str:
    options = given.get("options", "--check --diff")
    return f"{_pinned('black', given.get('version', ''))}black {options} {given.get('src', '.')}"


def _isort(given: Inputs) -> str:
    return f"isort {given.get('configuration', '--check-only --diff')} {given.get('sort-paths', '.')}"


def _flake8(given: Inputs) -> str:
    options = " ".join(f"--{key}={given[key]}" for key in ("ignore", "exclude", "max-line-length") if key in given)
    return f"pip install {given.get('plugins', '')}\nflake8 {options} {given.get('args', '')} {given.get('path', '.')}"


def _codespell(given: Inputs) -> str:
    flags = [f"--{key.replace('_', '-')}" for key in ("check_filenames", "check_hidden") if key in given]
    valued = {key: key for key in ("skip", "builtin", "config", "exclude_file", "ignore_words_list")}
    valued |= {"ignore_words_file": "ignore_words"}
    flags += [f"'--{name.replace('_', '-')}={given[key]}'" for key, name in valued.items() if key in given]
    return f"codespell {' '.join(flags)} {given.get('path', '')}"


def _pre_commit(given: Inputs) -> str:
    return f"pre-commit run {given.get('extra_args') or given.get('extra-args', '--all-files')}"


def _within(given: Inputs, command: str) -> str:
    return f"cd {given.get('working-directory', '.')}\n{command}"


_ACTIONS: dict[str, Callable[[Inputs], str]] = {
    "astral-sh/ruff-action": _ruff,
    "chartboost/ruff-action": _ruff,
    "psf/black": _black,
    "isort/isort-action": _isort,
    "py-actions/flake8": _flake8,
    "codespell-project/actions-codespell": _codespell,
    "pre-commit/action": _pre_commit,
    "tox-dev/action-pre-commit-uv": _pre_commit,
    "j178/prek-action": lambda given: "" if given.get("install-only") == "true" else _pre_commit(given),
    "jakebailey/pyright-action": lambda given: _within(given, f"pyright {given.get('extra-args', '')}"),
    "golangci/golangci-lint-action": lambda given: _within(given, f"golangci-lint run {given.get('args', '')}"),
    "crate-ci/typos": lambda given: f"typos {given.get('files', '.')}",
    "zizmorcore/zizmor-action": lambda given: f"zizmor {given.get('inputs', '.')}",
    "actions-rs/cargo": lambda given: f"cargo {given.get('command', '')} {given.get('args', '')}",
    "actions-rs/clippy-check": lambda given: f"cargo clippy {given.get('args', '')}",
    "actions-rust-lang/rustfmt": lambda _: "cargo fmt --all --check",
    "liskin/gh-problem-matcher-wrap": lambda given: given.get("run", ""),
    "coactions/setup-xvfb": lambda given: _within(given, given.get("run", "")),
    "nick-fields/retry": lambda given: given.get("command", ""),
}


def script_of(step: Step) -> str:
    """Empty for an action that is not known."""
    if not step.action:
        return step.script
    write = _ACTIONS.get(step.action.partition("@")[0].lower())
    given = {key.lower(): value.strip() for key, value in step.inputs.items() if value.strip()}
    return (
        write(
            {key: " ".join(value.split()) if key not in ("run", "command") else value for key, value in given.items()}
        )
        if write
        else ""
    )
