import pytest

from tests.projects import request
from tests.repositories import commit
from worker.repair import repair

SHAPES = "def area():\n    return 1\n\n\ndef girth():\n    return 2\n\n\ndef width():\n    return 3\n"


@pytest.mark.parametrize(
    ("test", "listed", "mended"),
    [
        ("from geo import girth\ndef test(): assert girth() == 2\n", '["area", "width"]', '["area", "girth", "width"]'),
        (
            "import geo\ndef test(): assert geo.girth() == 2\n",
            "(\n    'width',\n    'area',\n)",
            "(\n    'width',\n    'area',\n    'girth',\n)",
        ),
    ],
    ids=["imported", "as an attribute"],
)
def test_a_name_that_its_package_forgot_is_imported_and_listed(tmp_path, test, listed, mended):
    package = "from .shapes import {}\n\n__all__ = {}\n"
    commit(
        tmp_path,
        {"geo/__init__.py": package.format("area, width", listed), "geo/shapes.py": SHAPES, "test_geo.py": test},
    )
    [change] = repair(tmp_path, request()).fixes[0].changes
    assert change.after.decode() == package.format("area, girth, width", mended)


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        ({"geo/shapes.py": SHAPES.replace("girth", "perimeter")}, "shapes.girth", "shapes.perimeter"),
        ({"geo/measures.py": "METRE = 1\n"}, "units", "measures"),
    ],
    ids=["a function", "a module"],
)
def test_a_use_that_a_renaming_missed_follows_it(tmp_path, change, old, new):
    code = "from geo import shapes\nfrom geo.units import METRE\n\n\ndef fence():\n    return shapes.girth() * METRE\n"
    files = {"geo/__init__.py": "", "geo/shapes.py": SHAPES, "geo/units.py": "METRE = 1\n", "farm.py": code}
    base = commit(tmp_path, {**files, "test_farm.py": "from farm import fence\ndef test(): assert fence() == 2\n"})
    if "geo/measures.py" in change:
        (tmp_path / "geo/units.py").unlink()
    commit(tmp_path, change)
    [change] = repair(tmp_path, request(base=base)).fixes[0].changes
    assert (change.path, change.after.decode()) == ("farm.py", code.replace(old, new))


def test_a_circular_import_moves_into_the_function_that_needs_it(tmp_path):
    shop = "from prices import price\n\nVAT = 2\n\n\ndef bill():\n    return price() + 1\n"
    base = commit(tmp_path, {"shop.py": shop, "prices.py": "def price():\n    return 10\n"})
    prices = 'def price():\n    """With tax."""\n{}    return 5 * VAT\n'
    test = "from shop import bill\ndef test(): assert bill() == 11\n"
    commit(tmp_path, {"prices.py": "from shop import VAT\n" + prices.format(""), "test_shop.py": test})
    [change] = repair(tmp_path, request(base=base)).fixes[0].changes
    assert change.after.decode() == prices.format("    from shop import VAT\n\n")
