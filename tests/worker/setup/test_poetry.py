import pytest

from worker.setup.poetry import requirements, specifiers


@pytest.mark.parametrize(
    ("constraint", "standard"),
    [
        ("^1.2.3", [">=1.2.3,<2"]),
        ("^0.2.3", [">=0.2.3,<0.3"]),
        ("^0.0", [">=0.0,<0.1"]),
        ("^22.1b0", [">=22.1b0,<23"]),
        ("~1.2.3", [">=1.2.3,<1.3"]),
        ("~1", [">=1,<2"]),
        ("1.2.*", ["==1.2.*"]),
        (">= 1.2 < 1.5 || 2", [">=1.2,<1.5", "==2"]),
        ("*", [""]),
    ],
)
def test_a_constraint_becomes_standard_specifiers(constraint, standard):
    assert specifiers(constraint) == standard


def test_each_kind_of_dependency_becomes_a_requirement():
    dependencies = {
        "a": {"version": "^1", "extras": ["x"], "python": "~3.9", "source": "ours"},
        "b": {"git": "https://example.com/b.git", "tag": "v1"},
        "c": [{"path": "../c"}],
    }
    assert list(requirements(dependencies, (), ())) == [
        ("a[x]>=1,<2 ; (python_version >= '3.9' and python_version < '3.10')", "ours"),
        ("b @ git+https://example.com/b.git@v1", ""),
        ("./../c", ""),
    ]
