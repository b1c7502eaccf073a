"""Secrets among the files that git does not track, as seen from the real sandbox."""

import os
import shutil
import subprocess
import sys

import certifi
import pytest

from index.git import git
from tests.repositories import AUTHOR, commit, write
from worker.contract.request import Request
from worker.runners.shell import Shell
from worker.sandbox.sandbox import open_sandbox

SECRET = "KEY=s3cret\n"
IGNORED = "data/\nnode_modules\n.venv\n.tox/\nbuild/\ndist/\n.env\nlocal/\n"


@pytest.fixture
def checkout(tmp_path):
    commit(tmp_path / "checkout", {"kept.py": "", ".gitignore": IGNORED})
    return tmp_path / "checkout"


def make_bulky(folder):
    write(folder, {"rows.txt": "public rows\n"})
    with (folder / "large").open("wb") as file:
        file.truncate(51 * 2**20)


def run(checkout, *command, **fields):
    with open_sandbox(checkout, Request(**fields)) as sandbox:
        process = sandbox.start(command)
        assert process.wait(60) is not None
        return process.output, sandbox.snapshot


def readable(checkout, *folders, **fields):
    """Every line of text under the checkout and these folders, by links too."""
    return run(checkout, "grep", "-RIsh", "", ".", *map(str, folders), **fields)


def test_secrets_among_thousands_of_ignored_files(checkout):
    write(checkout, {f"data/{number}.csv": "public rows\n" for number in range(2001)})
    write(checkout, {"data/.env": SECRET, "data/server.key": SECRET})
    seen, snapshot = readable(checkout)
    assert "public rows" in seen and "s3cret" not in run(checkout, "cat", "data/.env", "data/server.key")[0]
    assert snapshot.withheld == ("data/.env", "data/server.key")


@pytest.mark.parametrize("bulky", [False, True])
def test_the_size_of_an_ignored_folder_changes_nothing(checkout, bulky):
    files = ("data/a/b/Server.KEY", "data/é x/.Env.local", "data/Credentials.json", "data/secrets.py", "data/tls.pem")
    write(checkout, dict.fromkeys((*files, "data/.aws/config", "data/clone/.git/config"), SECRET))
    write(checkout, {"data/rows.txt": "public rows\n", "data/__pycache__/a.txt": ""})
    if bulky:
        make_bulky(checkout / "data")
    seen, snapshot = readable(checkout)
    assert "public rows" in seen and "s3cret" not in seen
    assert bool(snapshot.shared) == bulky
    assert set(snapshot.withheld) == {*files, "data/.aws"}


@pytest.mark.parametrize(
    "path",
    [
        "node_modules/.env",
        "node_modules/server.key",
        "node_modules/@shop/api/.npmrc",
        ".venv/pip.conf",
        ".venv/certs/server.key",
        ".venv/lib/python3.15/site-packages/shop/.env",
        ".tox/py/lib/python3.15/site-packages/.env",
    ],
)
def test_a_secret_among_installed_packages(checkout, path):
    write(checkout, {".venv/pyvenv.cfg": "", ".tox/py/pyvenv.cfg": "", path: SECRET})
    write((checkout / path).parent, {"beside.txt": "public rows\n"})
    seen, snapshot = readable(checkout)
    assert "public rows" in seen and "s3cret" not in seen
    assert snapshot.withheld == (path,)


@pytest.mark.parametrize("path", ["build/.env", "node_modules/.env", "node_modules/vite/.env"])
def test_other_runners_get_no_secret_by_their_own_mounts(checkout, path):
    write(checkout, {path: SECRET, "node_modules/vite/index.js": "public code\n"})
    make_bulky(checkout / "build")
    with open_sandbox(checkout, Request()) as sandbox:
        seen = Shell(sandbox, ("grep",), lambda: None).run(("grep", "-RIsh", "", ".", "/sargam/seeds"), 30).output
    assert "public rows" in seen and "public code" in seen and "s3cret" not in seen


@pytest.mark.parametrize("name", [".venv", ".env"])
def test_installed_code_with_such_names_still_loads(checkout, name):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", checkout / name], check=True)
    (packages,) = (checkout / name).glob("lib/*/site-packages")
    shutil.copytree(os.path.dirname(certifi.__file__), packages / "certifi")
    write(packages, {"vault/secrets.py": "A = 1", "vault/credentials/__init__.py": "B = 2", "my_creds.py": "C = 3"})
    write(packages, {"vault/test.key": "4"})
    code = (
        "import certifi, my_creds, ssl, vault.credentials, vault.secrets\n"
        "ssl.create_default_context(cafile=certifi.where())\n"
        "print(vault.secrets.A, vault.credentials.B, my_creds.C, open(vault.__path__[0] + '/test.key').read())"
    )
    seen, snapshot = run(checkout, f"{name}/bin/python", "-c", code)
    assert (seen, snapshot.withheld) == ("1 2 3 4\n", ())


def test_what_is_built_or_vendored_is_not_taken_for_a_secret(checkout):
    commit(checkout, {"src/credentials.ts": "", "secret_santa/draw.js": ""})
    public = (
        "dist/credentials.js",
        "build/classes/SecretStore.class",
        "node_modules/@cloud/credential-provider/secrets.js",
        "secret_santa/node_modules/a/index.js",
        "data/deps/keyring/credentials.py",
    )
    write(checkout, {**dict.fromkeys(public, "public\n"), "data/deps/keyring-1.dist-info/RECORD": ""})
    write(checkout, {"dist/credentials.json": SECRET, "local/credentials.js": SECRET})
    seen, snapshot = run(checkout, "cat", *public)
    assert seen == "public\n" * len(public)
    assert snapshot.withheld == ("dist/credentials.json", "local/credentials.js")


@pytest.mark.parametrize("kind", ["submodule", "submodule in a submodule", "untracked clone", "unreadable submodule"])
def test_a_nested_repositorys_ignored_secrets(checkout, kind):
    library, place = checkout.parent / "library", "lib"
    commit(library, {".gitignore": ".env\n_version.py\ncache/\n", "code.py": "public code\n", "test.key": "fixture\n"})
    cloning = ("-c", "protocol.file.allow=always", *AUTHOR)
    if kind == "submodule in a submodule":
        commit(outer := checkout.parent / "outer", {"a.txt": ""})
        git(outer, *cloning, "submodule", "add", str(library), "inner")
        commit(outer, {})
        library, place = outer, "lib/inner"
    git(checkout, *cloning, *(["clone"] if kind == "untracked clone" else ["submodule", "add"]), str(library), "lib")
    git(checkout, *cloning, "submodule", "update", "--init", "--recursive")
    secrets = (f"{place}/.env", f"{place}/cache/creds.txt", f"{place}/never_ignored.key")
    write(checkout, {**dict.fromkeys(secrets, SECRET), f"{place}/_version.py": "public version\n"})
    if kind == "unreadable submodule":
        (checkout / "lib/.git").write_text("gitdir: gone\n")
    seen, snapshot = readable(checkout)
    assert "public code" in seen and "public version" in seen and "s3cret" not in seen
    assert ("fixture" in seen) == (kind != "unreadable submodule")
    assert set(snapshot.withheld) - {"lib/test.key"} == set(secrets)
    assert not any(path.startswith("lib/") for path in snapshot.files)


@pytest.mark.parametrize(
    ("link", "target"),
    [(".env", "data/prod.txt"), ("data/.env", "local/prod.txt"), ("data/notes.txt", ".env"), ("notes", "data/a.key")],
)
def test_a_link_leads_to_no_secret(checkout, link, target):
    make_bulky(checkout / "data")
    write(checkout, {target: SECRET})
    (checkout / link).symlink_to(checkout / target)
    (checkout / "data/dangling.key").symlink_to("gone")
    seen, snapshot = readable(checkout)
    assert "public rows" in seen and "s3cret" not in seen
    assert target in snapshot.withheld


def test_a_link_with_a_secrets_name_takes_no_tracked_file_away(checkout):
    commit(checkout, {"defaults.txt": "public rows\n"})
    (checkout / ".env").symlink_to("defaults.txt")
    seen, snapshot = readable(checkout)
    assert "public rows" in seen and snapshot.withheld == (".env",)


def test_packages_that_are_linked_from_elsewhere(checkout):
    write(store := checkout.parent / "store", {".env": SECRET, "a/index.js": "public code\n"})
    (checkout / "node_modules").symlink_to(store)
    seen, _ = readable(checkout, store, variables={"PYTHONPATH": str(store)})
    assert "public code" in seen and "s3cret" not in seen


@pytest.mark.parametrize("variable", ["PATH", "PYTHONPATH", "LD_LIBRARY_PATH"])
def test_a_folder_on_a_search_path(checkout, variable):
    files = {".env": SECRET, "shop/tls.key": SECRET, ".git/config": SECRET, "shop/credentials.py": "public code\n"}
    write(tools := checkout.parent / "tools", files)
    seen, _ = readable(checkout, tools, variables={variable: f"{tools}:/usr/bin"})
    assert "public code" in seen and "s3cret" not in seen


def test_more_secrets_than_mounts_can_cover(checkout):
    make_bulky(checkout / "data")
    write(checkout, {f"data/keys/{number % 7}/{number}.key": SECRET for number in range(3000)} | {"data/.env": SECRET})
    seen, snapshot = readable(checkout)
    assert "public rows" in seen and "s3cret" not in seen
    assert snapshot.withheld == ("data/.env", "data/keys")


def test_a_secret_that_is_deleted_meanwhile_does_not_stop_the_sandbox(checkout):
    write(checkout, {"node_modules/.env": SECRET})
    with open_sandbox(checkout, Request()) as sandbox:
        (checkout / "node_modules/.env").unlink()
        assert sandbox.start(("true",)).wait(60) == 0
