import pytest

from bot.github.app import App
from bot.jobs.settings import ServiceSettings
from index.errors import SargamError


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_the_credentials_file_and_a_key_are_read_as_people_save_them(github, sargam_home, encoding, newline):
    (sargam_home / "key.pem").write_text(github.pem, encoding, newline=newline)
    lines = ["SARGAM_APP_ID=7", f"SARGAM_GITHUB_URL={github.url}", f"SARGAM_PRIVATE_KEY_FILE={sargam_home}/key.pem"]
    (sargam_home / "app.env").write_text("\n".join([*lines, "SARGAM_MODEL=x", ""]), encoding, newline=newline)
    settings = ServiceSettings.load()
    assert (settings.github_url, settings.model) == (github.url, "none"), "a variable beats the file"
    assert App(settings).login == "sargam[bot]"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("SARGAM_APP_ID=7".encode("utf-16"), "app.env; it must be UTF-8"),
        (b"SARGAM_KEEP_GB=lots", "SARGAM_KEEP_GB"),
        (b"SARGAM_PUBLIC_URL=example.com", "SARGAM_PUBLIC_URL: give the address"),
    ],
)
def test_a_bad_file_is_named_in_one_line(sargam_home, content, message):
    (sargam_home / "app.env").write_bytes(content)
    with pytest.raises(SargamError, match=message):
        ServiceSettings.load()


def test_no_endpoint_is_used_unless_the_operator_names_one(monkeypatch):
    monkeypatch.delenv("SARGAM_MODEL")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://models.invalid")
    assert "://" not in ServiceSettings.load().model
