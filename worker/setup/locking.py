"""Lets a lock file be resolved through set-up's proxy."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from index.errors import SargamError
from worker.sandbox.sandbox import publish
from worker.setup.build import TRUST
from worker.setup.proxy import Proxy
from worker.setup.registries import PYPI, Address, Registries


@contextmanager
def open_proxy(registries: Registries, folder: Path, inside: Path) -> Iterator[dict[str, str]]:
    """A `Request.proxy`. No mirror is put in a registry's place, since the lock would then name the mirror."""
    if registries.index.url == PYPI:
        registries = replace(registries, hosts=(*registries.hosts, Address.parse("registry.npmjs.org")))
    with Proxy(folder, registries) as proxy:
        publish(folder, "authority.pem", proxy.authority)
        try:
            yield dict.fromkeys(TRUST.split(), str(inside / "authority.pem"))
        except SargamError as error:
            raise SargamError(f"a lock could not be resolved: {proxy.trouble}") if proxy.trouble else error from None
