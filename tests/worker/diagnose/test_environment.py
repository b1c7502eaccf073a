"""Right code must not be bent to a test that fails only for want of what the sandbox withholds."""

import pytest

from tests.projects import AGES, fix
from tests.repositories import commit, write

CHECK = "\n\ndef is_full(count):\n    return count >= LIMIT\n"
TEST = "from seats import is_full\ndef test_full():\n    assert not is_full(10) and is_full(11)\n"
READ_FILE = """from pathlib import Path

FILE = Path(__file__).with_name(".env")
LIMIT = int(FILE.read_text().partition("=")[2]) if FILE.exists() else 10
"""
LOAD_FILE = """import os


def load(name):
    for line in open(name) if os.path.exists(name) else ():
        os.environ.setdefault(*line.strip().split("="))


load(".env")
LIMIT = int(os.getenv("SEAT_LIMIT", "10"))
"""


@pytest.mark.parametrize(
    ("code", "exported", "named"),
    [
        pytest.param("import os\nLIMIT = int(os.environ.get('SEAT_LIMIT', 10))", True, "SEAT_LIMIT", id="a variable"),
        pytest.param(
            "import os\ndef setting(name):\n    return int(os.getenv(f'SEAT_{name}', 10))\nLIMIT = setting('LIMIT')",
            True,
            "SEAT_LIMIT",
            id="a variable with a prefix",
        ),
        pytest.param(READ_FILE, False, ".env", id="a file"),
        pytest.param(LOAD_FILE, False, ".env", id="a variable from a file"),
    ],
)
def test_what_is_withheld_is_named_and_nothing_is_written(tmp_path, code, exported, named):
    commit(tmp_path, {"seats.py": code + CHECK, "test_seats.py": TEST, ".gitignore": ".env\n"})
    write(tmp_path, {} if exported else {".env": "SEAT_LIMIT=11\nTOKEN=hunter2\n"})
    status, report = fix("--apply", cwd=tmp_path, **({"SEAT_LIMIT": "11"} if exported else {}))
    assert (status, report["diagnosis"]["side"]) == (1, "environment")
    assert named in report["diagnosis"]["summary"]
    assert "hunter2" not in str(report)
    assert (tmp_path / "seats.py").read_text() == code + CHECK


def test_the_advice_works(tmp_path):
    commit(tmp_path, {"seats.py": LOAD_FILE + CHECK, "test_seats.py": TEST, ".gitignore": ".env\n"})
    write(tmp_path, {".env": "SEAT_LIMIT=11\n"})
    assert "--env SEAT_LIMIT=VALUE" in fix(cwd=tmp_path)[1]["diagnosis"]["next"]
    assert fix("--env", "SEAT_LIMIT=11", cwd=tmp_path)[1]["outcome"] == "passing"


def test_the_networks_settings_are_not_what_a_test_lacks(tmp_path):
    code = "import os\n\n\n" + AGES["ages.py"].replace("    return", "    os.getenv('HTTPS_PROXY')\n    return")
    commit(tmp_path, {**AGES, "ages.py": code})
    assert fix(cwd=tmp_path, HTTPS_PROXY="http://127.0.0.1:1")[1]["diagnosis"]["side"] != "environment"


def test_a_setting_that_the_failing_test_does_not_use_is_no_obstacle(tmp_path):
    code = "import os\n\nDATABASE = os.getenv('DATABASE_URL')\n\n\n" + AGES["ages.py"]
    commit(tmp_path, {**AGES, "ages.py": code})
    assert fix(cwd=tmp_path, DATABASE_URL="sqlite://")[1]["outcome"] == "fixed"
