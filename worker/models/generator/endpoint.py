"""Any server that speaks OpenAI's chat completions, such as llama.cpp, vLLM or Ollama."""

import json
import re
import textwrap
import time
from collections import Counter
from collections.abc import Sequence
from urllib.parse import urldefrag

import requests
from rapidfuzz import fuzz
from urllib3.exceptions import HTTPError

from index.errors import SargamError
from worker.models.generator.prompt import LONGEST_BLOCK, Prompt

_CHARACTERS_PER_TOKEN = 4
_LONGEST_REPLY = 1 << 20
_REQUESTS = 4
_FENCED = re.compile(r"```[^\n`]*\n(.*?)(?:```|\Z)", re.DOTALL)


class EndpointGenerator:
    def __init__(self, address: str, key: str = "", timeout: float = 30) -> None:
        """The address is the API's base URL, with the model's name after `#` if the server has several."""
        base, self._model = urldefrag(address)
        self._url = f"{base.rstrip('/')}/chat/completions"
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._timeout = timeout
        self._most_at_once = 64

    def lines(self, prompt: Prompt, count: int) -> list[tuple[str, float]]:
        """Up to `count` distinct lines, each with its share of the samples, commonest first."""
        question = prompt.question(_clip, only_the_line=True)
        deadline = time.monotonic() + self._timeout
        replies = self._sample(question, count, deadline)
        # Some servers write fewer samples than they are asked for.
        for _ in range(_REQUESTS - 1):
            if len(replies) >= count or time.monotonic() > deadline - self._timeout / 2:
                break
            replies += self._sample(question, count - len(replies), deadline)
        read = _block_in if prompt.style == "block" else _line_in
        lines = Counter(filter(None, (read(reply, prompt) for reply in replies)))
        return [(line, times / len(replies)) for line, times in lines.most_common(count)]

    def score(self, prompt: Prompt, lines: Sequence[str]) -> list[tuple[str, float]]:
        """Chat completions give no likelihood for text that the model did not write."""
        return []

    def _sample(self, question: str, count: int, deadline: float) -> list[str]:
        while True:
            asked = min(count, self._most_at_once)
            messages = [{"role": "user", "content": question}]
            request = {"model": self._model, "messages": messages, "n": asked, "temperature": 0.8, "max_tokens": 96}
            status, body = self._post(request, deadline)
            if status not in (400, 422) or asked == 1:
                break
            # Others refuse, rather than write fewer.
            self._most_at_once = 4 if asked > 4 else 1
        if status != 200:
            remedy = "SARGAM_MODEL_KEY" if status in (401, 403) else "SARGAM_MODEL and the server's log"
            raise SargamError(f"the endpoint answered with status {status}; check {remedy}")
        try:
            replies = [choice["message"]["content"] or "" for choice in json.loads(body)["choices"]]
        except ValueError, LookupError, TypeError, RecursionError:
            replies = []
        if not replies or not all(isinstance(reply, str) for reply in replies):
            raise SargamError("the endpoint's answer is not a chat completion; check that SARGAM_MODEL is its base URL")
        return replies

    def _post(self, request: dict[str, object], deadline: float) -> tuple[int, bytes]:
        """Messages leave out the address, because they may be posted to a pull request."""
        late = SargamError(f"the endpoint took more than {self._timeout:g} seconds; check the server's load")
        body = b""
        try:
            # A redirect could send the code to a host that the operator never chose.
            with requests.post(
                self._url,
                json=request,
                headers=self._headers,
                timeout=max(0.01, deadline - time.monotonic()),
                stream=True,
                allow_redirects=False,
            ) as response:
                while len(body) < _LONGEST_REPLY and (chunk := response.raw.read1(1 << 16, decode_content=True)):
                    body += chunk
                    if time.monotonic() > deadline:
                        raise late
                return response.status_code, body
        except requests.RequestException, HTTPError:
            if time.monotonic() >= deadline:
                raise late from None
            raise SargamError("the endpoint cannot be reached; check SARGAM_MODEL and that the server is up") from None


def _clip(text: str, tokens: int, keep_end: bool) -> str:
    size = tokens * _CHARACTERS_PER_TOKEN
    return text[-size:] if keep_end else text[:size]


def _new_lines(reply: str, prompt: Prompt) -> list[str]:
    """Models often answer with prose, or with more of the code than they were asked for."""
    fenced = _FENCED.search(reply)
    known = {"", *(line.strip() for line in f"{prompt.above}\n{prompt.below}".split("\n"))}
    lines = [line.rstrip() for line in (fenced[1] if fenced else reply.replace("`", "")).split("\n")]
    return [line for line in lines if line.strip() not in known and not line.lstrip().startswith(prompt.comment)]


def _line_in(reply: str, prompt: Prompt) -> str:
    lines = map(str.strip, _new_lines(reply, prompt))
    return max(lines, key=lambda line: fuzz.ratio(line, prompt.line.strip()), default="")


def _block_in(reply: str, prompt: Prompt) -> str:
    return textwrap.dedent("\n".join(_new_lines(reply, prompt)[:LONGEST_BLOCK]))
