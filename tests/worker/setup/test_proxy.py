import socket
import ssl
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from tests.packages import CREDENTIALS, PASSWORD, Index, private_index
from worker.setup.proxy import Proxy
from worker.setup.registries import Address, Registries


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def private(stack):
    return stack.enter_context(private_index())


@pytest.fixture
def start(stack, tmp_path):
    def start(url, **options):
        proxy = stack.enter_context(Proxy(tmp_path, Registries(Address.parse(url), **options)))

        def ask(url, method="GET", tunnel=None):
            with closing(HTTPConnection("proxy")) as connection:
                connection.sock = socket.socket(socket.AF_UNIX)
                connection.sock.connect(str(tmp_path / "socket"))
                if tunnel:
                    connection.sock.sendall(f"CONNECT 127.0.0.1:{tunnel} HTTP/1.1\r\n\r\n".encode())
                    assert b" 200 " in connection.sock.recv(4096)
                    trust = ssl.create_default_context(cadata=proxy.authority.decode())
                    trust.verify_flags |= ssl.VERIFY_X509_STRICT
                    connection.sock = trust.wrap_socket(connection.sock, server_hostname="127.0.0.1")
                connection.request(method, url)
                answer = connection.getresponse()
                return answer.status, answer.read()

        return proxy, ask

    return start


def test_only_listed_hosts_and_ports_are_reached(start, stack, private):
    other = stack.enter_context(Index())
    private.redirects["moved"] = other.url
    _, ask = start(private.url_with_password)
    assert ask(f"{private.url}/acme-rates/")[0] == 200
    assert ask(f"{private.url}/moved/")[0] == 302
    assert ask(f"{other.url}/x/")[0] == 403
    assert ask(f"{private.site}@127.0.0.1:{other.server_port}/")[0] == 403
    assert ask(f"127.0.0.1:{other.server_port}", "CONNECT")[0] == 403
    assert not other.requests


@pytest.mark.parametrize("path", ["/admin", "/teams/x", "/team/../admin", "/team/%2e%2E/admin", "/team/%252e%252e/a"])
def test_credentials_stay_within_the_registrys_paths(start, private, path):
    assert start(private.url_with_password)[1](private.site + path)[0] in (401, 403)
    assert all(headers["Authorization"] is None for *_, headers in private.requests)


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_nothing_can_be_uploaded(start, private, method):
    assert start(private.url_with_password)[1](f"{private.site}/team/", method)[0] in (405, 501)
    assert not private.requests


def test_an_error_page_that_quotes_the_credentials_is_dropped(start, private):
    assert start(private.url_with_password)[1](f"{private.url}/absent/") == (404, b"")


def test_a_wrong_password_is_reported_without_being_shown(start, private):
    proxy, ask = start(private.url_with_password.replace(PASSWORD, "wrong"))
    assert ask(f"{private.url}/acme-rates/")[0] == 401
    assert proxy.trouble == f"{private.site} answered 401 to a request with credentials"


@pytest.mark.parametrize("trusted", [True, False])
def test_a_registrys_certificate_is_checked(start, stack, tmp_path, trusted):
    secure = stack.enter_context(private_index(tmp_path / "ca.pem"))
    proxy, ask = start(secure.url_with_password, ca_bundle=tmp_path / "ca.pem" if trusted else None)
    assert ask("/team/simple/acme-rates/", tunnel=secure.server_port)[0] == (200 if trusted else 502)
    assert bool(secure.requests) == trusted == ("SARGAM_CA_BUNDLE" not in proxy.trouble)


@pytest.mark.parametrize("no_proxy", ["", "127.0.0.1"])
def test_the_operators_proxy_is_used_unless_the_host_is_exempt(start, stack, private, no_proxy):
    upstream = stack.enter_context(Index())
    _, ask = start(private.url, proxy=Address.parse(upstream.url_with_password), no_proxy=no_proxy)
    ask(f"{private.url}/x/")
    relayed = [(path, headers["Proxy-Authorization"]) for _, path, headers in upstream.requests]
    assert relayed == ([] if no_proxy else [(f"{private.url}/x/", CREDENTIALS)])
    assert bool(private.requests) == bool(no_proxy)


def test_a_hooks_repository_can_be_fetched_and_the_rest_of_its_host_cannot(start, stack, private):
    forge = stack.enter_context(Index())
    proxy, ask = start(private.url, hooks=(Address.parse(f"{forge.site}/team/Hooks.git"),))
    for path in ("/team/hooks/archive.zip", "/other/hooks/info/refs", "/team/hooks/../x/info/refs"):
        assert ask(forge.site + path)[0] == 403
    assert "SARGAM_SETUP_HOSTS" in proxy.trouble
    assert not forge.requests
    forge.redirects["git-upload-pack"] = f"{forge.site}/renamed/hooks/git-upload-pack"
    assert ask(f"{forge.site}/team/hooks/git-upload-pack", "POST")[0] == 302
    assert ask(f"{forge.site}/renamed/hooks/info/refs?service=git-upload-pack")[0] == 404


def test_settings_open_hook_repositories_on_the_public_forges_alone():
    urls = ["https://github.com/a/b", "https://git.internal/a/b", "https://github.com:8443/a/b"]
    assert [address.url for address in Registries().with_hooks(urls).hooks] == urls[:1]
