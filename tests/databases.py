"""Empty databases of both kinds. Import both fixtures into a conftest: `database_url` needs `postgres`."""

import glob
import os
import shutil
import subprocess
import tempfile
import uuid

import psycopg
import pytest


@pytest.fixture(scope="session")
def postgres():
    """A throw-away server that listens only on a socket in the folder that this returns."""
    initdb = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    if initdb is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    pg_ctl = os.path.join(os.path.dirname(os.path.realpath(initdb)), "pg_ctl")
    # The server refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="sargam-pg-", dir="/tmp") as folder:
        if user:
            shutil.chown(folder, user)

        def run(*command):
            subprocess.run([*command, "-D", f"{folder}/data"], user=user, cwd=folder, check=True, capture_output=True)

        run(initdb, "-U", "sargam", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        run(pg_ctl, "start", "-w", "-l", f"{folder}/log", "-o", f"-F -k {folder} -c listen_addresses=''")
        try:
            yield folder
        finally:
            run(pg_ctl, "stop", "-m", "immediate")


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path_factory):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path_factory.mktemp('database') / 'sargam.db'}"
    folder, name = request.getfixturevalue("postgres"), f"test_{uuid.uuid4().hex}"
    with psycopg.connect(host=folder, user="sargam", dbname="postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"postgresql+psycopg://sargam@/{name}?host={folder}"
