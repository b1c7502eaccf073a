import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from index.errors import SargamError
from worker.models.generator.endpoint import EndpointGenerator
from worker.models.generator.loading import load_generator
from worker.models.generator.prompt import Prompt

PROMPT = Prompt("rewrite", "def add(a, b):", "    return a - b", "", failure="assert -1 == 3")


def completion(*replies):
    return 200, json.dumps({"choices": [{"message": {"content": reply}} for reply in replies]}).encode()


@pytest.fixture
def serve():
    """Starts a loopback server that answers with `answer(request)`. Gives its URL and the requests that it got."""
    servers = []

    def start(answer, pause=0.0):
        seen = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                seen.append({**request, "path": self.path, "key": self.headers["Authorization"]})
                status, body = answer(request)
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                for piece in [body[at : at + 1] for at in range(20)] if pause else [body]:
                    time.sleep(pause)
                    self.wfile.write(piece)

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        servers[-1].handle_error = lambda *_: None
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}/v1", seen

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_finds_the_line_however_the_reply_wraps_it_and_ranks_by_votes(serve, monkeypatch):
    whole = "Sure:\n```python\ndef add(a, b):\n    # fixed\n    return a + b\n```\nDone."
    url, seen = serve(lambda _: completion("return b", "`return a + b`", whole, None))
    monkeypatch.setenv("SARGAM_MODEL_KEY", "sesame")
    assert load_generator(f"{url}#coder:7b", "cpu").lines(PROMPT, 4) == [("return a + b", 0.5), ("return b", 0.25)]
    assert [(r["path"], r["model"], r["key"]) for r in seen] == [("/v1/chat/completions", "coder:7b", "Bearer sesame")]
    assert "assert -1 == 3" in seen[0]["messages"][0]["content"]


def test_a_block_keeps_its_inner_indentation_and_loses_the_code_around_it(serve):
    url, _ = serve(lambda _: completion("```python\ndef f(a):\n    if not a:\n        return 0\n    return 1 / a\n```"))
    prompt = Prompt("block", "def f(a):", "    ", "    return 1 / a")
    assert EndpointGenerator(url).lines(prompt, 1) == [("if not a:\n    return 0", 1.0)]


def test_a_server_that_refuses_several_samples_is_asked_for_one_at_a_time(serve):
    url, seen = serve(lambda request: completion("return a + b") if request["n"] == 1 else (400, b"{}"))
    assert EndpointGenerator(url).lines(PROMPT, 16) == [("return a + b", 1.0)]
    assert [request["n"] for request in seen] == [16, 4, 1, 1, 1, 1]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, b"<html>"), "not a chat completion"),
        ((200, b"[]"), "not a chat completion"),
        ((200, b"[" * 100_000), "not a chat completion"),
        (completion(), "not a chat completion"),
        (completion(7), "not a chat completion"),
        ((401, b""), "SARGAM_MODEL_KEY"),
        ((500, b""), "status 500"),
        ((307, b""), "status 307"),
    ],
    ids=["page", "list", "deep", "no choices", "number", "no key", "failure", "redirect"],
)
def test_nonsense_gets_a_clear_error(serve, reply, message):
    url, seen = serve(lambda _: reply)
    with pytest.raises(SargamError, match=message):
        EndpointGenerator(url).lines(PROMPT, 2)
    assert len(seen) == 1


@pytest.mark.parametrize("pause", [0.1, 1], ids=["trickling", "silent"])
def test_a_slow_server_is_given_up_on(serve, pause):
    url, _ = serve(lambda _: completion("pass"), pause)
    with pytest.raises(SargamError, match=r"more than 0\.4 seconds"):
        EndpointGenerator(url, timeout=0.4).lines(PROMPT, 1)


def test_a_server_that_is_down_is_reported_without_its_address():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(SargamError, match="cannot be reached") as error:
            EndpointGenerator(f"http://127.0.0.1:{reserved.getsockname()[1]}/v1").lines(PROMPT, 1)
    assert "127.0.0.1" not in str(error.value)
