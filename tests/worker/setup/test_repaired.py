"""Projects that need more than pytest, from set-up to a tested fix."""

import pytest

from tests.packages import postgres_programs, postgres_project, private_index, private_project
from tests.repositories import commit
from worker.repair import repair
from worker.setup.registries import Address


def assert_repaired(repository, prepared, project, **options):
    # The base has no tests, so that the mistake is part of new code and not a change to undo.
    base = commit(repository, {name: text for name, text in project().items() if not name.endswith(".py")})
    commit(repository, project(broken=True))
    with prepared(repository, base=base, **options) as request:
        report = repair(repository, request)
    assert report.outcome == "fixed", report
    (change,) = report.fixes[0].changes
    assert change.after.decode() == project()[change.path]


@pytest.mark.skipif(not postgres_programs(), reason="PostgreSQL is not installed")
def test_a_project_whose_tests_need_postgresql_is_repaired(repository, prepared):
    assert_repaired(repository, prepared, postgres_project)


def test_a_project_that_needs_a_private_package_is_repaired(repository, prepared):
    with private_index() as private:
        registries = {"private": (Address.parse(private.url_with_password),)}
        assert_repaired(repository, prepared, private_project, registries=registries)
