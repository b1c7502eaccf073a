import sys
from pathlib import Path

import pytest
from packaging.version import Version

from index.errors import SargamError
from tests.repositories import commit
from worker.contract.project import Project
from worker.setup import pythons
from worker.setup.sources import Sources

OWN = f"3.{sys.version_info.minor}"


def requires(text):
    return {"pyproject.toml": f'[project]\nrequires-python = "{text}"'}


@pytest.fixture
def choose(tmp_path, monkeypatch):
    versions = ("3.8.1", "3.9.2", "3.9.7", f"{OWN}.0", "3.40.0")
    monkeypatch.setattr(pythons, "installed_pythons", lambda: [pythons.Python(Version(v), Path(v)) for v in versions])
    return lambda files, project: pythons.choose_python(Sources(tmp_path, commit(tmp_path, files), project))


@pytest.mark.parametrize(
    ("files", "project", "chosen"),
    [
        ({}, Project(), f"{OWN}.0"),
        (requires(">=3.30"), Project(), "3.40.0"),
        (requires(">=3.8"), Project(job_python="3.9"), "3.9.7"),
        (requires(">=3.9"), Project(job_python="3.8"), f"{OWN}.0"),
        ({".python-version": "\ufeff3.9.2\r\n"}, Project("api"), "3.9.2"),
        ({".python-version": "3.9.5"}, Project(job_python="3.7"), "3.9.7"),
        ({".python-version": "3.9"}, Project(python="3.8", job_python="3.40"), "3.8.1"),
        ({"pyproject.toml": 'tool.poetry.dependencies.python = "~2.7 || ~3.9"'}, Project(), "3.9.7"),
        ({"setup.py": "setup(python_requires='>=3.6.*, <3.9')"}, Project(), "3.8.1"),
    ],
)
def test_the_version_asked_for_is_chosen(choose, files, project, chosen):
    assert str(choose(files, project).version) == chosen


@pytest.mark.parametrize(
    ("files", "project"),
    [(requires(">=3.50"), Project()), ({".python-version": "3.50"}, Project()), ({}, Project(python="3.50"))],
)
def test_a_missing_version_is_named(choose, files, project):
    with pytest.raises(SargamError, match=r"asks for Python (>=)?3\.50 and this machine has 3\.8\.1"):
        choose(files, project)


def test_the_oldest_and_newest_interpreters_here_really_run(repository, shell):
    installed = pythons.installed_pythons()
    for python in {installed[0], installed[-1]}:
        commit(repository, {".python-version": str(python.version), ".github/sargam.toml": 'test = "true"'})
        assert shell(repository, "python -V") == f"Python {python.version}"
