import pytest


@pytest.fixture(autouse=True)
def sargam_home(tmp_path_factory, monkeypatch):
    """Keeps every test away from the developer's own state."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("SARGAM_HOME", str(home))
    monkeypatch.setenv("SARGAM_MODEL", "none")
    monkeypatch.delenv("SARGAM_DATABASE_URL", raising=False)
    return home
