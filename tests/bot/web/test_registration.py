import os
import subprocess
from urllib.parse import urljoin

import pytest
import requests
from typer.testing import CliRunner

from bot.cli.app import app
from bot.github.app import App
from bot.github.manifest import MANIFEST
from bot.jobs.settings import ServiceSettings
from examples.loopback.bot import SARGAM
from index.errors import SargamError

PUBLIC = "https://sargam.example.com"


def test_the_app_is_made_in_a_browser_and_its_secrets_are_the_owners_alone(
    github, browser, look, sargam_home, monkeypatch, request
):
    command = [SARGAM, "setup", "--url", f"{PUBLIC}/", "--org", "acme", "--port", "0"]
    variables = os.environ | {"SARGAM_GITHUB_URL": github.url, "BROWSER": "true"}
    setup = subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True, umask=0)
    request.addfinalizer(setup.kill)
    link = next(line.strip() for line in setup.stdout if "http" in line)
    assert requests.get(urljoin(link, "/")).status_code == 404
    assert requests.get(urljoin(link, "/created?state=other&code=1")).status_code == 403

    browser.get(link)
    assert f"{PUBLIC}/webhook" in look("setup")
    browser.find_element("tag name", "button").click()
    github.fail("POST .*/conversions", ({"message": "Unprocessable"}, 422))
    browser.find_element("link text", "Create GitHub App for acme").click()
    assert "Reload this page" in look("setup-refused")
    assert "502" in browser.get_log("browser")[-1]["message"]
    browser.refresh()
    assert "The App is ready" in look("setup-done")
    assert "/apps/sargam/installations/new" in setup.communicate(timeout=20)[0]

    assert (setup.returncode, github.violations) == (0, [])
    assert github.manifest.items() >= MANIFEST.items()
    assert github.manifest["callback_urls"] == [f"{PUBLIC}/sign-in/github"]
    assert (sargam_home / "app.env").stat().st_mode & 0o777 == 0o600
    settings = ServiceSettings.load()
    assert (settings.github_url, settings.public_url) == (github.url, PUBLIC)
    assert settings.webhook_secret.get_secret_value() == github.hooks.secret
    assert App(settings).login == "sargam[bot]"
    with pytest.raises(SargamError, match="an App already"):
        CliRunner().invoke(app, command[1:], catch_exceptions=False)


@pytest.mark.parametrize("url", ["sargam.example.com", f"{PUBLIC}/bots/sargam", "https://a'b", "https://["])
def test_an_address_that_cannot_serve_is_refused(url):
    with pytest.raises(SargamError, match="--url: "):
        CliRunner().invoke(app, ["setup", "--url", url], catch_exceptions=False)
