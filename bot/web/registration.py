"""The pages of `sargam setup`, which send the browser to GitHub with the manifest and take the new App's secrets."""

import json
import logging
import secrets
import socket
import threading
from concurrent.futures import Future
from urllib.parse import quote

from flask import Response, abort, make_response, request
from werkzeug.serving import make_server

from bot.github.manifest import claim_app, manifest_for
from bot.github.settings import GitHubSettings
from bot.web.site import new_site, page
from index.errors import SargamError


class Registration:
    def __init__(self, settings: GitHubSettings, public_url: str, organisation: str) -> None:
        self._settings, self._public_url, self._organisation = settings, public_url, organisation
        self._created: Future[str] = Future()
        self.state = secrets.token_urlsafe(16)
        """The first page's path. Nobody else who can reach the port knows it, so nobody can slip in their own App."""

    def wait(self, listener: socket.socket) -> str:
        """Serves the pages until the App exists, and returns its address on GitHub."""
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        site = new_site()
        site.get(f"/{self.state}")(self._offer)
        site.get("/created")(self._claim)
        server = make_server(listener.getsockname()[0], 0, site, threaded=True, fd=listener.fileno())
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return self._created.result()

    def _offer(self) -> str:
        owner = f"/organizations/{quote(self._organisation, safe='')}" if self._organisation else ""
        action = f"{self._settings.github_url}{owner}/settings/apps/new?state={self.state}"
        manifest = manifest_for(self._public_url, f"{request.host_url}created")
        return page("setup", action=action, manifest=manifest, encoded=json.dumps(manifest), owner=self._organisation)

    def _claim(self) -> Response:
        if not secrets.compare_digest(request.args.get("state", "").encode(), self.state.encode()):
            abort(403, "This does not belong to the set-up that is running. Open the link in its terminal.")
        try:
            app = claim_app(self._settings, request.args["code"], self._public_url)
        except SargamError as error:
            abort(502, f"{error}. Reload this page to try again.")
        response = make_response(page("created", app=app, file=self._settings.credentials_file, url=self._public_url))
        response.call_on_close(lambda: self._created.set_result(app))
        return response
