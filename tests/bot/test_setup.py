import pytest

from bot.setup import SetupSettings
from index.errors import SargamError
from tests.packages import CREDENTIALS, PASSWORD


def test_addresses_are_read_with_their_credentials_held_apart(monkeypatch):
    monkeypatch.setenv("SARGAM_REGISTRIES", f"https://bot:{PASSWORD}@a.example/simple/ https://b.example/simple")
    monkeypatch.setenv("SARGAM_SETUP_HOSTS", "c.example:8443")
    monkeypatch.setenv("https_proxy", "proxy.example:3128")
    settings = SetupSettings.load()
    registries = settings.reachable()
    assert [(each.url, each.authorization) for each in registries.private] == [
        ("https://a.example/simple", CREDENTIALS),
        ("https://b.example/simple", ""),
    ]
    assert registries.hosts[0].origin == ("https", "c.example", 8443)
    assert registries.proxy.url == "http://proxy.example:3128"
    assert PASSWORD not in repr(settings) and CREDENTIALS not in repr(registries)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SARGAM_REGISTRIES", f"https://bot:{PASSWORD}/x@a.example"),
        ("SARGAM_REGISTRIES", f"https://bot:12#{PASSWORD}@a.example"),
        ("SARGAM_REGISTRIES", f"https://bot:/{PASSWORD}@a.example"),
        ("SARGAM_REGISTRIES", f"https://a.example/simple,https://bot:{PASSWORD}@b.example"),
        ("SARGAM_PROXY", f"socks5://bot:{PASSWORD}@a.example:1080"),
        ("SARGAM_INDEX_URL", "a.example b.example"),
        ("SARGAM_CA_BUNDLE", "absent.pem"),
    ],
)
def test_a_bad_value_is_named_without_its_password(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(SargamError, match=name) as caught:
        SetupSettings.load().reachable()
    assert PASSWORD not in str(caught.value)
