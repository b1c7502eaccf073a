import pytest

from tests.repositories import commit
from worker.contract.project import Project
from worker.setup.sources import Sources

FILES = {
    "api/pyproject.toml": '[project]\nreadme = "README.md"\n[tool.uv.sources]\nlib = { path = "../lib" }',
    "api/requirements.txt": "-r../pins/all.txt",
    "api/install.sh": "python scripts/generate.py",
    "api/scripts/generate.py": "",
    "api/README.md": "",
    "api/shop/__init__.py": '__version__ = "1"\n',
    "api/shop/fast.c": "",
    "lib/pyproject.toml": "",
    "lib/lib.py": "",
    "pins/all.txt": "",
    "web/pyproject.toml": "",
}


@pytest.mark.parametrize(
    ("path", "addition", "matters"),
    [
        *((path, "#", True) for path in ("pins/all.txt", "lib/pyproject.toml", "api/shop/fast.c", "api/setup.py")),
        *((path, "#", True) for path in ("api/install.sh", "api/scripts/generate.py", ".python-version")),
        *((path, "#", False) for path in ("api/README.md", "lib/lib.py", "web/pyproject.toml", "api/shop/__init__.py")),
        ("api/shop/__init__.py", '__version__ = "2"', True),
    ],
)
def test_the_fingerprint_follows_what_set_up_reads(tmp_path, path, addition, matters):
    project = Project("api", setup=(("sh", "./install.sh"),))
    commits = commit(tmp_path, FILES), commit(tmp_path, {path: FILES.get(path, "") + addition})
    before, after = (Sources(tmp_path, each, project).fingerprint() for each in commits)
    assert (before != after) == matters
