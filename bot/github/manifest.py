"""`app.yml`, and GitHub's flow that makes an App from it."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml

from bot.github.api import Api
from bot.github.settings import GitHubSettings
from index.errors import SargamError

MANIFEST: dict[str, Any] = yaml.safe_load(Path(__file__).with_name("app.yml").read_bytes())


def manifest_for(public_url: str, redirect_url: str) -> dict[str, Any]:
    return MANIFEST | {
        "url": public_url,
        "hook_attributes": {"url": f"{public_url}/webhook"},
        "callback_urls": [f"{public_url}/sign-in/github"],
        "redirect_url": redirect_url,
    }


def claim_app(settings: GitHubSettings, code: str, public_url: str) -> str:
    """Trades the flow's code for the new App's secrets, and stores them. Returns the App's page."""
    # Opened first: GitHub gives the secrets out once, so there must be a place for them.
    path = settings.credentials_file
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError as error:
        raise SargamError(f"cannot create {path} ({error.strerror}); set SARGAM_HOME to another folder") from None
    try:
        with open(descriptor, "w") as file:
            app = Api(settings.api_url, None).post(f"/app-manifests/{quote(code, safe='')}/conversions")
            values = {
                "GITHUB_URL": settings.github_url,
                "PUBLIC_URL": public_url,
                "APP_ID": app["id"],
                "CLIENT_ID": app["client_id"],
                "CLIENT_SECRET": app["client_secret"],
                "WEBHOOK_SECRET": app["webhook_secret"],
                "PRIVATE_KEY": "\\n".join(app["pem"].splitlines()),
            }
            file.writelines(f"SARGAM_{name}='{value}'\n" for name, value in values.items())
    except BaseException:
        path.unlink()
        raise
    return str(app["html_url"])
