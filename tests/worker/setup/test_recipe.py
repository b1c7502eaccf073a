"""Projects with no settings, installed for real."""

import os
import shutil
import subprocess

import pytest
from uv import find_uv_bin

from index.errors import SargamError
from index.git import git
from tests.repositories import commit, write
from worker.contract.project import Project
from worker.setup.recipe import write_recipe
from worker.setup.sources import Sources

NO_PYTEST = {".github/sargam.toml": 'test = "true"'}
SETUPTOOLS = '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n'
SHOP = '[project]\nname = "shop"\nversion = "2.5"\ndependencies = ["left"]\nscripts = { shop = "shop:main" }\n'
CODE = "def main():\n    print({!r}, __file__)\n"


@pytest.fixture(autouse=True)
def packages(index):
    for name in ("left", "right", "middle", "sphinx"):
        index.publish(name, "1.0")
        index.publish(name, "1.5")
        index.publish(name, "2.0")


def versions(*names):
    return f"python -c 'import {', '.join(names)}; print({', '.join(f'{name}.VERSION' for name in names)})'"


def test_requirement_files_are_installed_with_pytest(repository, shell):
    files = {
        "requirements.txt": "\ufeffleft==1.0\r\n",
        "requirements/test.txt": "-r more.txt\n",
        "requirements/more.txt": "right<2\n",
        "requirements/docs.txt": "absent\n",
        "src/shop.py": "",
        "test_it.py": "import left, right, shop\ndef test_it(): assert (left.VERSION, right.VERSION) == ('1.0', '1.5')",
    }
    commit(repository, files)
    assert "1 passed" in shell(repository, "pytest -q")


@pytest.mark.parametrize("package", ["src/shop", "shop"])
def test_each_job_imports_its_own_copy_through_one_environment(repository, tmp_path, shell, index, package):
    manifest = SETUPTOOLS + SHOP + '[project.optional-dependencies]\ntests = ["right"]\ndocs = ["absent"]\n'
    manifest += '[dependency-groups]\ntest = ["middle"]\n'
    base = commit(repository, {**NO_PYTEST, "pyproject.toml": manifest, f"{package}/__init__.py": CODE.format("old")})
    assert shell(repository, versions("left", "right", "middle")) == "2.0 2.0 2.0"

    other = shutil.copytree(repository, tmp_path / "another jöb")
    commit(other, {f"{package}/__init__.py": CODE.format("new")})
    index.requests.clear()
    script = (
        """cd /; shop; env -i "$(which shop)"; python -c 'import importlib.metadata as m; print(m.version("shop"))'"""
    )
    assert shell(other, script, base=base).splitlines() == [f"new {other}/{package}/__init__.py"] * 2 + ["2.5"]
    assert not index.requests


def test_a_plain_install_is_not_left_stale_and_what_it_generated_is_kept(repository, shell):
    setup = "import setuptools, subprocess\ntag = subprocess.check_output(['git', 'describe', '--tags'], text=True)\n"
    setup += "open('lib/shop/_version.py', 'w').write(f'TAG = {tag.strip()!r}')\n"
    setup += "setuptools.setup(name='shop', packages=['shop'], package_dir={'shop': 'lib/shop'})"
    files = {".github/sargam.toml": 'setup = "pip install ."', "setup.py": setup, "pyproject.toml": SETUPTOOLS}
    base = commit(repository, {**files, "lib/shop/__init__.py": "AGE = 'old'"})
    git(repository, "tag", "v3.1")
    commit(repository, {"lib/shop/__init__.py": "AGE = 'new'"})
    script = "python -c 'import shop._version; print(shop.AGE, shop._version.TAG)'"
    assert shell(repository, script, base=base) == "new v3.1"


def test_an_application_that_is_no_package_gets_its_dependencies(repository, shell):
    commit(repository, {**NO_PYTEST, "pyproject.toml": SHOP, "one/__init__.py": "", "two/__init__.py": ""})
    assert shell(repository, versions("left")) == "2.0"


def test_a_uv_workspace_gets_its_locked_versions(repository, shell, index):
    root = '[project]\nname = "all"\nversion = "1"\n[dependency-groups]\ndev = ["right"]\n'
    member = {"apps/shop/pyproject.toml": SETUPTOOLS + SHOP, "apps/shop/src/shop/__init__.py": CODE.format("uv")}
    write(repository, {**member, "pyproject.toml": root + '[tool.uv.workspace]\nmembers = ["apps/*"]'})
    lock = [find_uv_bin(), "lock", "--no-cache", "--default-index", index.url]
    subprocess.run(lock, cwd=repository, env={"PATH": os.environ["PATH"]}, check=True, capture_output=True)
    index.publish("left", "3.0")
    commit(repository, {".github/sargam.toml": '[[projects]]\nfolder = "apps/shop"\ntest = "true"'})
    printed = shell(repository, f"uv run -q {versions('left', 'right')}; shop", folder="apps/shop")
    assert printed == f"2.0 2.0\nuv {repository}/apps/shop/src/shop/__init__.py"


def test_a_poetry_project_gets_its_locked_versions_and_its_groups(repository, shell):
    manifest = """
        [build-system]
        requires = ["poetry-core"]
        build-backend = "poetry.core.masonry.api"
        [tool.poetry]
        name = "shop"
        version = "1"
        scripts = { shop = "shop:main" }
        [tool.poetry.dependencies]
        python = "^3.8"
        left = "^1.0"
        absent = { version = "*", python = "<3.0" }
        missing = { version = "*", optional = true }
        [tool.poetry.group.test.dependencies]
        right = "^1.0"
        [tool.poetry.group.bench]
        optional = true
        dependencies = { unknown = "*" }
    """
    files = {"pyproject.toml": manifest, "poetry.lock": '[[package]]\nname = "left"\nversion = "1.0"'}
    commit(repository, {**NO_PYTEST, **files, "src/shop/__init__.py": CODE.format("poetry")})
    printed = shell(repository, f"poetry run {versions('left', 'right')}; shop")
    assert printed == f"1.0 1.5\npoetry {repository}/src/shop/__init__.py"


def test_a_missing_package_is_named(repository, shell):
    commit(repository, {"requirements.txt": "absent\n"})
    with pytest.raises(SargamError, match=r"`uv pip install -r requirements\.txt` ended .*absent.*`setup` setting"):
        shell(repository, "true")


@pytest.mark.parametrize("files", [{"pyproject.toml": "project = 1"}, {"tox.ini": "deps = x"}])
def test_malformed_packaging_files_get_a_plain_error(repository, shell, files):
    commit(repository, files)
    with pytest.raises(SargamError, match="malformed"):
        shell(repository, "true")


@pytest.mark.parametrize(
    ("files", "project", "installs"),
    [
        ({"requirements-dev.txt": "", "requirements-dev.in": ""}, Project(), ["-r requirements-dev.txt", "pytest"]),
        (
            {"dev-requirements.txt": "", "tests/requirements.txt": ""},
            Project(),
            ["-r tests/requirements.txt", "pytest"],
        ),
        ({"requirements/lint.txt": ""}, Project(test=("make",), checks=(("x",),)), ["-r requirements/lint.txt"]),
        ({"setup.py": "setup(extras_require={'testing': [], 'docs': []})"}, Project(), ["-e .[testing]", "pytest"]),
        ({"tox.ini": "[testenv]\ndeps =\n -r a.txt\n mock\n old: six\n"}, Project(), ["-ra.txt mock", "pytest"]),
        ({"pytest.ini": "[pytest]\naddopts = --cov=x -n auto"}, Project(), ["pytest pytest-cov pytest-xdist"]),
    ],
)
def test_what_the_tests_need_is_chosen(repository, files, project, installs):
    recipe = write_recipe(Sources(repository, commit(repository, files), project))
    assert [" ".join(step[0][3:]) for step in recipe.steps] == installs
