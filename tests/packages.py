"""A package index on loopback, and projects that need more than pytest. No test reaches a real registry."""

import base64
import glob
import io
import ssl
import threading
import zipfile
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata

from packaging.utils import canonicalize_name

from worker.setup.certificates import certify

PASSWORD = "open-sesame-7f3a"
CREDENTIALS = f"Basic {base64.b64encode(f'bot:{PASSWORD}'.encode()).decode()}"
REPACKED = ("pytest", "pluggy", "iniconfig", "packaging", "pygments", "setuptools", "poetry-core", "pip")


def wheel(name, version, files):
    """A wheel's file name and bytes."""
    stem = f"{name.replace('-', '_')}-{version}"
    description = {
        f"{stem}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{stem}.dist-info/RECORD": "",
    }
    contents = description | files
    contents[f"{stem}.dist-info/RECORD"] = "".join(f"{path},,\n" for path in contents)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, content in contents.items():
            archive.writestr(zipfile.ZipInfo(path), content)
    return f"{stem}-py3-none-any.whl", buffer.getvalue()


@cache
def repack(name):
    installed = metadata.distribution(name)
    kept = [path for path in installed.files if path.parts[0] != ".." and path.suffix not in (".pyc", ".exe")]
    return wheel(name, installed.version, {str(path): path.read_binary() for path in kept})


class Index(ThreadingHTTPServer):
    """Serves in a `with` block. A private one wants `CREDENTIALS`; given a `ca_bundle` path to write, it uses TLS."""

    def __init__(self, private=False, ca_bundle=None):
        super().__init__(("127.0.0.1", 0), _Pages)
        self.private, self.wheels, self.redirects, self.requests = private, {}, {}, []
        self.site = f"{'https' if ca_bundle else 'http'}://127.0.0.1:{self.server_port}"
        self.url = f"{self.site}/team/simple"
        self.url_with_password = self.url.replace("://", f"://bot:{PASSWORD}@")
        if ca_bundle:
            authority, context = certify(["127.0.0.1"])
            ca_bundle.write_bytes(authority)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def publish(self, name, version="1.0", source=""):
        """Adds a package of one module, which also holds its `VERSION`."""
        module = {f"{name.replace('-', '_')}.py": f"VERSION = {version!r}\n{source}"}
        self.wheels.update([wheel(name, version, module)])


def public_index():
    """Stands in for PyPI, with pytest, pip and two build back ends for the Python that runs the tests."""
    index = Index()
    index.wheels.update(map(repack, REPACKED))
    return index


def private_index(ca_bundle=None):
    """Holds what `private_project` needs."""
    index = Index(private=True, ca_bundle=ca_bundle)
    index.publish("acme-rates", source="POSTAGE = 5\n")
    return index


class _Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        index, given = self.server, self.headers["Authorization"]
        index.requests.append((self.command, self.path, self.headers))
        *_, kind, name = ["", *self.path.rstrip("/").split("/")]
        links = [f'<a href="../../files/{file}">{file}</a>' for file in index.wheels if _project(file) == name]
        if index.private and given != CREDENTIALS:
            self._answer(401)
        elif name in index.redirects:
            self._answer(302, Location=index.redirects[name])
        elif kind == "simple" and links:
            self._answer(200, "".join(links).encode(), **{"Content-Type": "text/html"})
        elif kind == "files" and name in index.wheels:
            self._answer(200, index.wheels[name])
        else:
            self._answer(404, f"Nothing here for {given}".encode())

    do_HEAD = do_POST = do_PUT = do_GET

    def _answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def handle(self):
        try:
            super().handle()
        except ConnectionError, ssl.SSLError:
            self.close_connection = True

    def log_message(self, *_):
        pass


def _project(file):
    return canonicalize_name(file.split("-")[0])


def private_project(broken=False):
    """Files of a project with no settings that needs `private_index`. The mistake is on line 5 of `shop.py`."""
    return {
        "requirements.txt": "acme-rates\n",
        "shop.py": "from acme_rates import POSTAGE\n\n\ndef total(price):\n"
        f"    return price {'-' if broken else '+'} POSTAGE\n",
        "test_shop.py": "from shop import total\n\n\ndef test_total_includes_postage():\n"
        "    assert total(10) == 15\n    assert total(1) == 6\n",
    }


def postgres_programs():
    """The folder of PostgreSQL's programs, or None if Debian's package is not installed."""
    return max(glob.glob("/usr/lib/postgresql/*/bin"), default=None)


def postgres_project(broken=False):
    """Files of a project whose tests need PostgreSQL. The mistake is on line 11 of `ledger.py`."""
    programs = postgres_programs()
    settings = f"""\
services = [
  "{programs}/initdb -D /tmp/pg -U postgres -A trust --no-sync",
  "{programs}/pg_ctl start -D /tmp/pg -w -l /tmp/pg.log -o '-F -k /tmp'",
]
[variables]
DATABASE_URL = "postgresql://postgres@127.0.0.1/postgres"
"""
    ledger = f"""\
import os
import subprocess


def add_up(amounts):
    query = f"SELECT sum(amount) FROM unnest(ARRAY{{amounts}}) AS amount"
    return int(subprocess.check_output(["{programs}/psql", "-Atc", query, os.environ["DATABASE_URL"]]))


def balance(credits, debits):
    return add_up(credits) {"+" if broken else "-"} add_up(debits)
"""
    test = "from ledger import balance\n\n\ndef test_debits_lower_the_balance():\n"
    test += "    assert balance([10, 5], [4]) == 11\n    assert balance([1], [2, 7]) == -8\n"
    return {".github/sargam.toml": settings, "ledger.py": ledger, "test_ledger.py": test}
