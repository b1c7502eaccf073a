"""Set-up's only way out: an HTTP proxy on a unix socket, which downloads from the operator's addresses and no others.

It ends TLS itself. That lets it add credentials to the URLs that a lock file names, and refuse uploads made with them.
"""

import os
import re
import socket
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from typing import Any
from urllib.parse import unquote
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import urllib3

from index.errors import SargamError
from worker.setup.certificates import certify
from worker.setup.registries import Address, Registries

_MOST_CONNECTIONS = 128
_LARGEST_REQUEST = 2**20
_PATIENCE = 180
_ASKED = ("Accept", "Accept-Encoding", "Authorization", "Content-Encoding", "Content-Type", "Git-Protocol", "Range")
_ANSWERED = ("Accept-Ranges", "Content-Encoding", "Content-Length", "Content-Range", "Content-Type")
# Servers differ in what they decode, and any of these could lead out of the paths that credentials are for.
_AMBIGUOUS = re.compile(r"/\.\.(?![\w-])|[\\\x00-\x1f]|%(2e|2f|5c)", re.IGNORECASE)
_FETCH = re.compile(r"/(info/refs|git-upload-pack)$")


def _repository(url: str) -> str:
    return _FETCH.sub("", url).removesuffix(".git").lower()


class Proxy(ThreadingUnixStreamServer):
    """Listens at `folder/socket` from entering to leaving."""

    daemon_threads = True
    request_queue_size = _MOST_CONNECTIONS

    def __init__(self, folder: Path, registries: Registries) -> None:
        self.registries = registries
        self.trouble = ""
        """The latest refusal or failure, with its remedy. It explains a failed set-up better than the installer can."""
        self.authority, self.tls = certify(address.origin[1] for address in (*registries.reachable, *registries.hooks))
        self.hooks = {_repository(address.url) for address in registries.hooks}
        self._connections = threading.Semaphore(_MOST_CONNECTIONS)
        trust = ssl.create_default_context()
        try:
            if registries.ca_bundle:
                trust.load_verify_locations(registries.ca_bundle)
        except OSError as error:
            raise SargamError(f"SARGAM_CA_BUNDLE cannot be loaded ({error.strerror}); name a PEM file") from None
        options: dict[str, Any] = {"ssl_context": trust, "maxsize": 16, "timeout": _PATIENCE, "retries": False}
        self._direct = self._upstream = urllib3.PoolManager(**options)
        if proxy := registries.proxy:
            headers = {"Proxy-Authorization": proxy.authorization} if proxy.authorization else {}
            self._upstream = urllib3.ProxyManager(proxy.url, proxy_headers=headers, proxy_ssl_context=trust, **options)
        # A socket's path may hold only 107 bytes.
        handle = os.open(folder, os.O_RDONLY)
        super().__init__(f"/proc/self/fd/{handle}/socket", _Handler)
        os.close(handle)
        (folder / "socket").chmod(0o666)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        self._direct.clear()
        self._upstream.clear()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._connections.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError, ValueError, urllib3.exceptions.HTTPError):
            super().finish_request(request, client_address)
        self._connections.release()

    def pool(self, host: str) -> urllib3.PoolManager:
        return self._direct if proxy_bypass_environment(host, {"no": self.registries.no_proxy}) else self._upstream


class _Handler(BaseHTTPRequestHandler):
    server: Proxy
    connection: socket.socket
    protocol_version = "HTTP/1.1"
    timeout = _PATIENCE
    tunnel = ""

    def do_CONNECT(self) -> None:
        if self.tunnel or not self._listed(f"https://{self.path}"):
            return self.send_error(403)
        self.send_response(200)
        self.end_headers()
        self.tunnel = f"https://{self.path}"
        self.request = self.server.tls.wrap_socket(self.connection.dup(), server_side=True)
        with self.request:
            self.setup()
            self.handle()

    def do_GET(self) -> None:
        parts = re.fullmatch(r"(https?://[^/?#@]+)(/[^?#]*)(\?[^#]*)?", self.tunnel + self.path)
        if not parts or not (listed := self._listed(parts[1])) or _AMBIGUOUS.search(unquote(parts[2])):
            return self.send_error(403)
        repository = _repository(parts[1].removesuffix(":443") + parts[2])
        is_hook = repository in self.server.hooks and _FETCH.search(parts[2])
        if not is_hook and not set(listed) & set(self.server.registries.reachable):
            self._refuse(listed[0].url.split("/")[2])
            return self.send_error(403)
        size = int(self.headers.get("Content-Length", 0))
        if not 0 <= size <= _LARGEST_REQUEST or (self.command == "POST" and not parts[2].endswith("/git-upload-pack")):
            return self.send_error(405)
        headers = {name: self.headers[name] for name in (*_ASKED, "User-Agent") if name in self.headers}
        owners = [address for address in listed if address.authorization and parts[2].startswith(address.scope)]
        if owners:
            headers["Authorization"] = max(owners, key=lambda address: len(address.scope)).authorization
        site, host = "/".join(listed[0].url.split("/")[:3]), listed[0].origin[1]
        body = self.rfile.read(size)
        try:
            answer = self.server.pool(host).urlopen(
                self.command,
                site + parts[2] + (parts[3] or ""),
                body=body if self.command == "POST" else None,
                headers=headers,
                redirect=False,
                preload_content=False,
            )
        except urllib3.exceptions.HTTPError as error:
            remedy = "SARGAM_CA_BUNDLE" if "CERTIFICATE" in str(error) else "its address and SARGAM_PROXY"
            self.server.trouble = f"{site} could not be reached ({type(error).__name__}), so check {remedy}"
            return self.send_error(502)
        if is_hook and answer.headers.get("Location", "").startswith(f"{site}/"):
            # The repository has been renamed.
            self.server.hooks.add(_repository(answer.headers["Location"].partition("?")[0]))
        if answer.status in (401, 403, 407):
            self.server.trouble = (
                f"{site} answered {answer.status} to a request with{'' if owners else 'out'} credentials"
            )
        try:
            self._relay(answer)
        finally:
            answer.close()
            answer.release_conn()

    do_HEAD = do_POST = do_GET

    def _listed(self, site: str) -> list[Address]:
        wanted = Address.parse(site)
        registries = self.server.registries
        listed = [address for address in (*registries.reachable, *registries.hooks) if address.origin == wanted.origin]
        if not listed:
            self._refuse(wanted.url.removesuffix(":443"))
        return listed

    def _refuse(self, name: str) -> None:
        self.server.trouble = f"set-up may not reach {name[:200]} unless the operator adds it to SARGAM_SETUP_HOSTS"

    def _relay(self, answer: urllib3.BaseHTTPResponse) -> None:
        """A redirect goes back to the client, and so through the same checks. An error page may quote our request."""
        self.send_response(answer.status)
        succeeded = answer.status in (200, 206)
        headers = {name: answer.headers[name] for name in _ANSWERED if name in answer.headers}
        if not succeeded:
            headers = {"Content-Length": "0"}
        if "Location" in answer.headers:
            headers["Location"] = re.sub(r"//[^/]*@", "//", answer.headers["Location"], count=1)
        chunked = "Content-Length" not in headers and self.command != "HEAD"
        for name, value in {**headers, **({"Transfer-Encoding": "chunked"} if chunked else {})}.items():
            self.send_header(name, value)
        self.end_headers()
        while succeeded and (chunk := answer.read(2**18, decode_content=False)):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk) if chunked else chunk)
        if chunked:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, format: str, *args: Any) -> None:
        """Request lines are the sandbox's words, and stay out of the operator's log."""
