"""What one command line is for, going by its words alone."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.checks.shell import unquoted
from worker.contract.check import Kind
from worker.runners.checkers import tool_of

type Role = Literal["check", "deploy", "install", "idle", "unknown"]

_LAUNCHERS = re.compile(
    r"(?P<fetching>uvx|uv tool run|pipx run)|(?P<node>npx|bunx|pnpx|(?:npm|pnpm|yarn|bun) (?:exec|dlx|x))"
    r"|(?:uv|poetry|pipenv|rye|(?:micro)?mamba|conda) run|xvfb-run|env|cross-env|time|exec|nice|c8|nyc"
)
_VALUED = re.compile(
    r"--(with(-\w+)?|(only-|no-)?group|extra|python(-\w+)?|from|project|package|spec|resolution|index\S*|name|env-file"
    r"|source|rcfile|omit|include|context|data-file|concurrency|reporter|server-args|lines|branches|functions)|-[pnwurs]"
)
_DEPLOYS = re.compile(
    r"(twine upload|(npm|pnpm|yarn|bun|cargo|uv|poetry|flit|hatch|pdm|lerna|changeset|jsr|deno|vsce|pkg-pr-new)"
    r"( \S+)? publish|(git|docker|podman|gem|nuget)( -\S+( [^-\s]\S*)?)* push|docker login"
    r"|mkdocs gh-deploy|mike deploy"
    r"|gh (release (?!download|view|list)|pr (?!view|diff|list|checkout)|issue)\S*( \S+)?"
    r"|(mvnw?|gradlew?)( \S+)* (deploy|publish|release)\S*|(anaconda|snapcraft)( \S+)* upload"
    r"|aws|az|gcloud|gsutil|kubectl|helm (install|upgrade|push)|(terraform|tofu|pulumi) (apply|up|destroy)|scp|ssh"
    r"|netlify|vercel|fly(ctl)?|heroku|firebase deploy|wrangler (deploy|publish|pages)|ansible-playbook|ghp-import"
    r"|gh-pages|goreleaser(?! check)|semantic-release|release-it)( |$)"
)
_INSTALLS = re.compile(
    r"((uv )?pip[\d.]*( -\S+)* (install|uninstall|sync|download)|uv (sync|venv|add|export|(tool|python) \w+)"
    r"|(poetry|pdm|pipenv|pixi|conda|(micro)?mamba) (install|sync|add|update|create|env|config|self)|venv|virtualenv"
    r"|ensurepip|(npm|pnpm|yarn|bun)( -\S+)* (ci|i|install|add|clean-install)|yarn(?=( -\S+)*$)|corepack|rustup"
    r"|(go|cargo|pipx|playwright|pre.commit|prek) install\S*|go (get|mod download)"
    r"|apt(-get)?|brew|choco|apk|dnf|yum|snap)( |$)"
)
_IDLE = re.compile(
    r"(echo|printf|set|unset|shopt|trap|exit|true|false|:|test|\[\[?|ls|cat|tee|pwd|which|command|type|printenv|sleep|df"
    r"|ulimit|tail|head|wc|grep|sort|date|uname|codecov|coveralls|diff-cover|coverage (?!run)\w+"
    r"|(uv )?pip3? (list|freeze|show|cache)|git (config|log|fetch|show|rev-parse|branch)"
    r"|(conda|(micro)?mamba) \w+|go (env|version|tool cover))( |$)|\S+( \S+)? (--version|-VV?|--help)$"
    r"|(tox|nox) .*(--notest|--install-only|--list|-l\b)|tox (\S+ )*-n\b|tox (-\S+ )*(list|config)"
)
_OUT_OF_REACH = re.compile(r"(sudo|docker(-compose)?|podman|curl|wget|gh|cross|systemctl|service|git clone)( |$)")
_OTHERS: dict[Kind, str] = {
    "tests": r"py\.?test|unittest|nosetests|nose2|(twisted\.)?trial|stestr run|behave|doctest"
    r"|\S*(manage\.py|django(-admin)?) test"
    r"|jest|vitest|_?mocha|ava|tap|jasmine|karma|borp|uvu|(node|tsx)( \S+)* --test|(deno|bun|go|richgo|playwright) test"
    r"|gotestsum|cargo( \+\S+)?( hack| miri)? (test|nextest|llvm-cov)|mvnw?( \S+)* (test|verify)"
    r"|gradlew?( \S+)* (test|check|build)",
    "format": r"darker|yapf|autopep8|blue|docformatter|mdformat|shfmt|clang-format|taplo (fmt|format)|dprint|deno fmt"
    r"|oxfmt|mvnw?( \S+)* spotless:check",
    "lint": r"golangci-lint|staticcheck|revive|oxlint|xo|stylelint|jshint|markdownlint\S*|deno lint|knip"
    r"|pydocstyle|vulture|yamllint|shellcheck|actionlint|zizmor|typos|cspell|doc8|sphinx-lint|djlint|lint-imports"
    r"|check-manifest|slotscheck|deptry|editorconfig-checker|bandit|semgrep",
    "types": r"pytype|pyre|stubtest|mypy\.stubtest|tsd|tsgo|tstyche|flow|svelte-check|deno check"
    r"|cargo( \+\S+)?( hack)? check",
}
"""The test runners, and checkers of which Sargam knows only the name."""
_NAMED: dict[Kind, str] = {
    "types": r"types?|typing|type ?check(s|ing)?|mypy|pyright|tsc",
    "lint": r"\w*lint(s|ers?|ing)?|flake8?|ruff|pep8|vet|spell(ing|check)?|codespell|pre commit",
    "format": r"format(ting|ter)?|fmt|(code)?style|prettier|black|isort",
    "tests": r"(run|py|doc|unit)?tests?|testing|unit|specs?|cover|integration|e2e|^py(py)?\d*",
    "other": r"(?!link)\w*check(s|ing)?(?! links)|verify|validate",
}
_DELIVERING = r"(deploy|publish|upload|release)(s|ing|ment)?|push"
_INSTALLING = r"(un)?install|ensure|set|setup|prepare|download|start"
_MAKING = r"build|generate|update|clean|bench\w*|report|fix"


@dataclass(frozen=True)
class Line:
    """A command line, apart from what launches it."""

    words: tuple[str, ...]
    """As written, from the program on."""
    launcher: tuple[str, ...] = ()
    """What has to stay in front of them: `python -m` or `npx`."""
    options: tuple[str, ...] = ()
    """Those of the launchers that were taken off, as NAME=VALUE."""

    @property
    def program(self) -> str:
        return posixpath.basename(unquoted(self.words[0])) if self.words else ""

    @property
    def arguments(self) -> list[str]:
        return [unquoted(word) for word in self.words[1:]]

    @property
    def bare(self) -> str:
        return " ".join([self.program, *self.words[1:]])

    @property
    def text(self) -> str:
        return " ".join([*self.launcher, *self.words])


def line_of(written: Sequence[str]) -> Line:
    """Launchers that make an environment are taken off: Sargam has made its own, and has no network for another."""
    words, options = list(written), list[str]()
    launcher: tuple[str, ...] = ()
    while words:
        plain = [posixpath.basename(unquoted(words[0])), *words[1:3]]
        found = next(filter(None, (_LAUNCHERS.fullmatch(" ".join(plain[:size])) for size in (3, 2, 1))), None)
        if found or plain[:2] == ["coverage", "run"]:
            del words[: len(found[0].split()) if found else 2]
            while words and re.match(r"-(?!m$)|\w+=", unquoted(words[0])):
                option = words.pop(0)
                valued = words and _VALUED.fullmatch(option) and (found or option != "-p")
                options.append(f"{option}={unquoted(words.pop(0))}" if valued else unquoted(option))
            launcher = ("npx",) if found and found["node"] else ()
            if not found or words[:1] == ["-m"]:
                words.insert(0, "python")
            elif words and (found["fetching"] or found["node"]):
                name, version = re.findall(r"(?s)^(.?[^@=]*)(?:@|==)?(.*)", unquoted(words[0]))[0]
                words[0] = name
                options += [f"--with={name}=={version}"] if found["fetching"] and version[:1].isdigit() else []
        elif re.fullmatch(r"py|(python|pypy)[\d.]*", plain[0]):
            line = " ".join(words[1:])
            module = re.match(r"((?:-[XW] ?\S+ |-[bBIuOE]+ )*)-[bBIu]*m ?(?=\S)", line)
            if not module:
                return Line(("python", *words[1:]), (), tuple(options))
            flags = module[1].split()
            words = [
                word for word in (re.sub(r"^-[bBIu]*m", "", words[len(flags) + 1]), *words[len(flags) + 2 :]) if word
            ]
            launcher = ("python", *flags, "-m")
        else:
            if re.search(r"(venv|node_modules)[^/]*/\.?bin/", words[0]):
                launcher, words[0] = ("npx",) * ("node_modules" in words[0]), plain[0]
            break
    if words[:1] in (["pre_commit"], ["prek"]):
        launcher, words[0] = (), "pre-commit"
    return Line(tuple(words), launcher, tuple(options))


def purpose(line: Line) -> tuple[Role, Kind | None]:
    bare = re.sub(r"^(sudo|xargs)( -\S+)* ", "", line.bare)
    bare = re.sub(r"^python (\S*/)?(?=manage\.py)", "", bare)
    if _DEPLOYS.match(bare):
        return "deploy", None
    if _INSTALLS.match(bare):
        return "install", None
    if not bare or (_IDLE.match(bare) and not re.match(r"[^/].*/", line.words[0])):
        return "idle", None
    if tool := tool_of(bare):
        # What pre-commit checks depends on its hooks.
        return "check", None if tool.name == "pre-commit" else tool.kind
    kind = next((kind for kind, calls in _OTHERS.items() if re.match(rf"({calls})( |$)", bare)), None)
    return ("check", kind) if kind else ("unknown", None)


def out_of_reach(line: Line) -> bool:
    """Whether it needs root, containers or the network."""
    return bool(_OUT_OF_REACH.match(line.bare))


def purpose_of_name(name: str) -> tuple[Role, Kind | None]:
    """Of a step, script or task, for when what it runs does not tell."""
    words = " ".join(re.findall(r"[a-z0-9]+", name.lower()))

    def says(pattern: str, anywhere: bool = True) -> bool:
        return bool((re.search if anywhere else re.match)(rf"\b({pattern})\b", words))

    kind = next((kind for kind, pattern in _NAMED.items() if says(pattern)), None)
    if says(_DELIVERING, anywhere=not kind):
        return "deploy", None
    if says(_INSTALLING, anywhere=False) and not (kind and says("and|run")):
        return "install", None
    if says(_MAKING, anywhere=False) and not (kind and says("and")):
        return "idle", None
    return ("check", kind) if kind else ("unknown", None)
