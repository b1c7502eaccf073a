"""Runs commands for the host, one after another, so that build caches and compilers outlive each of them."""

import json
import math
import os
import select
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from worker.runners.inside.tree import Tree, seed
from worker.runners.probe.channel import Channel

Job = dict[str, Any]

_KEPT_OUTPUT = 2**20
"""Of each end."""
_MOST_OUTPUT = 64 * 2**20
_LARGEST_REPORT = 8 * 2**20
_TICKS = os.sysconf("SC_CLK_TCK")


def _spawn(job: Job, stdin: int, stderr: int) -> "subprocess.Popen[bytes]":
    # A value that starts with a space is added to the user's own.
    added = {name: os.environ.get(name, "") + text for name, text in job["variables"].items() if text[:1] == " "}
    return subprocess.Popen(
        job["command"],
        cwd=job["folder"],
        env=os.environ | job["variables"] | added,
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=stderr,
        process_group=0,
    )


def _signal(child: "subprocess.Popen[bytes]", number: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(child.pid, number)


def _processor_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15])) / _TICKS


def _run(job: Job, kept: int = _KEPT_OUTPUT) -> Job:
    """Stops the command when it runs out of time, or of processor time, or is silent for too long."""
    try:
        child = _spawn(job, subprocess.DEVNULL, subprocess.STDOUT)
    except OSError as error:
        return {"status": 127, "output": f"{job['command'][0]}: {error.strerror}"}
    assert child.stdout
    began = heard = time.monotonic()
    head, tail, size, stuck = b"", b"", 0, False
    pipe, ending = child.stdout.fileno(), os.pidfd_open(child.pid) if hasattr(os, "pidfd_open") else None
    watched, last_words, longest = [pipe, *([ending] if ending else [])], None, 0.0
    while True:
        ready = select.select(watched, [], [], 0.02)[0]
        now = time.monotonic()
        if pipe in ready and (chunk := os.read(pipe, _KEPT_OUTPUT)):
            size += len(chunk)
            head, tail = (head + chunk, tail) if len(head) < kept else (head, (tail + chunk)[-kept:])
            if last_words is None:
                longest, heard = max(longest, now - heard), now
        elif pipe in ready:
            watched.remove(pipe)
        elif child.poll() is not None and (pipe not in watched or not select.select([pipe], [], [], 0)[0]):
            # A daemon that it started may still hold the pipe.
            break
        if last_words is None and child.returncode is None:
            spent = job["processor"] and _processor_seconds(child.pid) > job["processor"]
            stuck = bool(spent) or now - heard > job["silence"] or size > _MOST_OUTPUT
            if stuck or now - began > job["seconds"]:
                # On this signal the JVM and Go say where they are.
                _signal(child, signal.SIGQUIT)
                last_words = now + (0 if spent else 0.3)
        if now > (last_words or began + job["seconds"] + 1):
            break
    _signal(child, signal.SIGKILL)
    status = child.wait()
    child.stdout.close()
    if ending:
        os.close(ending)
    quiet = time.monotonic() - heard
    return {
        "status": None if last_words else status,
        "output": (head + tail).decode(errors="replace"),
        "stuck": quiet if stuck else None,
        "pause": max(longest, quiet) if last_words is None else longest,
    }


def _converse(server: "subprocess.Popen[bytes]", job: Job) -> Job:
    """A limit on processor time counts from the answer's first byte. The status is 1 if the server ends."""
    assert server.stdin and server.stdout
    deadline, allowed, answer = time.monotonic() + job["seconds"], math.inf, b""
    status: int | None = 1
    with suppress(OSError):
        os.write(server.stdin.fileno(), job["question"].encode() + b"\n")
        while len(answer) < 8 * _KEPT_OUTPUT:
            if select.select([server.stdout], [], [], 0.02)[0]:
                if not (chunk := os.read(server.stdout.fileno(), 2**16)):
                    break
                if job["processor"] and not answer:
                    allowed = _processor_seconds(server.pid) + job["processor"]
                    deadline = min(deadline, time.monotonic() + 1 + 3 * job["processor"])
                if (answer := answer + chunk).endswith(b"\n"):
                    return {"status": 0, "output": answer.decode(errors="replace")}
            if time.monotonic() > deadline or _processor_seconds(server.pid) > allowed:
                status = None
                break
    if server.returncode is None:
        _signal(server, signal.SIGKILL)
        server.wait()
    return {"status": status, "output": answer.decode(errors="replace")}


class _Agent:
    def __init__(self, channel: Channel, settings: Job) -> None:
        self._channel, self._settings = channel, settings
        self._servers: dict[str, subprocess.Popen[bytes]] = {}
        for source, target, largest_copied in settings["seeds"]:
            seed(source, target, largest_copied)
        for target, link in settings["links"]:
            os.symlink(target, link)
        os.makedirs(settings["scratch"], exist_ok=True)
        self._tree = Tree(settings["root"], settings["original"], tuple(settings["suffixes"]))

    def do(self, job: Job) -> Job:
        if job["files"] is not None:
            if self._settings["tidy"]:
                self._tree.tidy()
            self._tree.lay(job["files"])
        if job["question"]:
            return self._ask(job)
        if job["commit"]:
            subprocess.run(["/bin/sh", job["commit"]], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            states = self._tree.states()
            outcome = _run(job, 4 * _KEPT_OUTPUT)
            for path, content in self._tree.changes(states):
                self._channel.send("change", path=path, text=None if content is None else content.decode("latin-1"))
            return outcome
        before = self._tree.reports() if job["reports"] else {}
        outcome = _run(job)
        written = self._tree.reports().items() - before.items() if job["reports"] else set()
        for path in [*sorted(path for path, _ in written), self._settings["results"]]:
            with suppress(OSError):
                with open(path, "rb") as file:
                    content = file.read(_LARGEST_REPORT + 1)
                if not path.endswith(".xml") or b"<testsuite" in content[:4096]:
                    os.remove(path)
                    text = content.decode("latin-1") if len(content) <= _LARGEST_REPORT else None
                    self._channel.send("report", path=path, text=text)
        return outcome

    def _ask(self, job: Job) -> Job:
        """Puts one line to a program that stays alive, for one line in answer."""
        key = json.dumps([job["command"], job["folder"]])
        if key in self._servers and (outcome := _converse(self._servers[key], job))["status"] != 1:
            return outcome
        # A server that ends may have been brought down by what an earlier question left behind.
        try:
            self._servers[key] = _spawn(job, subprocess.PIPE, subprocess.DEVNULL)
        except OSError as error:
            return {"status": 127, "output": str(error)}
        return _converse(self._servers[key], job)


def main(settings: str) -> None:
    known = json.loads(settings)
    channel = Channel(known["folder"])
    agent = _Agent(channel, known)
    for job in channel:
        channel.send("end", **agent.do(job))
