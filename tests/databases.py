"""Empty databases of both kinds. Import both fixtures into a conftest: `database_url` needs `postgres`."""

import glob
import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest

INITDB = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)


class Postgres:
    """A throw-away server that listens only on a socket in its own folder."""

    def __init__(self, durable=False):
        self._options = "" if durable else "-F"
        # The server refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None

    def __enter__(self):
        self.folder = tempfile.mkdtemp(prefix="sargam-pg-", dir="/tmp")
        if self._user:
            shutil.chown(self.folder, self._user)
        self._control("initdb", "-U", "sargam", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"{self._options} -k {self.folder} -c listen_addresses='' -c max_connections=300"
        self._control("pg_ctl", "start", "-w", "-l", f"{self.folder}/log", "-o", options)

    def crash(self):
        self._control("pg_ctl", "stop", "-m", "immediate")

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(host=self.folder, user="sargam", dbname="postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql://sargam@/{name}?host={self.folder}"

    @staticmethod
    def program(name):
        return Path(INITDB).resolve().with_name(name)

    def _control(self, name, *arguments):
        command = [self.program(name), *arguments, "-D", f"{self.folder}/data"]
        subprocess.run(command, user=self._user, cwd=self.folder, check=True, capture_output=True)


@pytest.fixture(scope="session")
def postgres():
    if INITDB is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path_factory):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path_factory.mktemp('database') / 'sargam.db'}"
    return request.getfixturevalue("postgres").new_database().replace("postgresql:", "postgresql+psycopg:")
