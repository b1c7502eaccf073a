"""The operator's settings for installing projects' dependencies."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from pydantic import SecretStr

from bot.settings import Settings
from index.errors import SargamError
from worker.setup.registries import PYPI, Address, Registries
lazy from worker.setup.locking import open_proxy


class SetupSettings(Settings):
    index_url: SecretStr = SecretStr(PYPI)
    registries: SecretStr = SecretStr("")
    setup_hosts: SecretStr = SecretStr("")
    proxy: SecretStr = SecretStr("")
    no_proxy: str = ""
    ca_bundle: Path | None = None

    def reachable(self) -> Registries:
        if self.ca_bundle and not self.ca_bundle.is_file():
            raise SargamError(f"SARGAM_CA_BUNDLE: {self.ca_bundle} is not a file; name a PEM file of certificates")
        index = _addresses("SARGAM_INDEX_URL", self.index_url.get_secret_value())
        if len(index) != 1:
            raise SargamError("SARGAM_INDEX_URL: give one URL, and any others in SARGAM_REGISTRIES")
        proxy = (self.proxy.get_secret_value() or _usual("https_proxy")).strip()
        proxies = _addresses("SARGAM_PROXY", f"http://{proxy}" if proxy and "://" not in proxy else proxy)
        return Registries(
            index=index[0],
            private=_addresses("SARGAM_REGISTRIES", self.registries.get_secret_value()),
            hosts=_addresses("SARGAM_SETUP_HOSTS", self.setup_hosts.get_secret_value()),
            proxy=proxies[0] if proxies else None,
            no_proxy=self.no_proxy or _usual("no_proxy"),
            ca_bundle=self.ca_bundle,
        )


def registry_proxy(folder: Path, inside: Path, credentials: bool = True) -> AbstractContextManager[dict[str, str]]:
    """A `Request.proxy` that reads these settings only if a lock file needs it."""
    registries = SetupSettings.load().reachable()
    return open_proxy(registries if credentials else registries.without_credentials(), folder, inside)


def _usual(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.upper(), "")


def _addresses(variable: str, text: str) -> tuple[Address, ...]:
    try:
        return tuple(Address.parse(word) for word in text.split())
    except ValueError as error:
        raise SargamError(f"{variable}: {error}") from None
