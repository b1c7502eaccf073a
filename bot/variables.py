"""Which of the caller's variables the tests see, in the terminal and in the Action."""

import os
import site
from collections.abc import Iterable

from index.errors import SargamError

_PASSED_ON = (
    "PATH PYTHONPATH VIRTUAL_ENV CONDA_PREFIX PYENV_VERSION LD_LIBRARY_PATH LANG LC_ALL LC_CTYPE TZ "
    "PYTEST_ADDOPTS PYTEST_DISABLE_PLUGIN_AUTOLOAD PYTHONHASHSEED DJANGO_SETTINGS_MODULE "
    "JAVA_HOME CLASSPATH MAVEN_OPTS GRADLE_USER_HOME NODE_PATH NODE_OPTIONS NODE_ENV "
    "GOROOT GOPATH GOMODCACHE GOCACHE GOFLAGS CGO_ENABLED CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS"
)


def passed_on(named: Iterable[str], option: str = "--env") -> dict[str, str]:
    """Those that choose the toolchain, and those named as NAME or NAME=VALUE through `option`."""
    variables = {name: os.environ[name] for name in _PASSED_ON.split() if name in os.environ}
    variables["PYTHONUSERBASE"] = site.getuserbase()
    for name, given, value in (entry.partition("=") for entry in named):
        if not (name.isascii() and name.isidentifier()) or not (given or name in os.environ):
            raise SargamError(f"{option} names {name!r}, which is not set; export it, or write NAME=VALUE")
        variables[name] = value if given else os.environ[name]
    return variables
