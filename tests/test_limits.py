"""Input past a limit is refused, and input of the worst shape below one is read, in a process with little memory."""

import subprocess
import sys
from pathlib import Path

import pytest

_CAPPED = """
import io, resource, socket, threading, time, zipfile
{imports}
held = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (held + (400 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
{trial}
"""
_FLOOD = """
ours, theirs = socket.socketpair()
def flood():
    while True:
        theirs.sendall({!r} * 100_000)
threading.Thread(target=flood, daemon=True).start()
list((wire := Wire(ours)).events(time.monotonic() + 600, lambda: None, "end"))
assert wire.broken
"""
TRIALS = {
    "a delivery": (
        "from flask import Flask; from bot.web.webhook import webhook",
        "(site := Flask('x')).register_blueprint(webhook('s', 1, print))\n"
        "huge = {'wsgi.input': open('/dev/zero', 'rb'), 'CONTENT_LENGTH': str(10**10)}\n"
        "assert site.test_client().post('/webhook', environ_overrides=huge).status_code == 413",
    ),
    "a log of short lines": (
        "from bot.github.evidence import *",
        "assert of_log('test', b'ab\\n' * (LARGEST_DOWNLOAD // 12) + b'FAILED t.py::test').tests",
    ),
    "a log of blank lines": ("from bot.github.evidence import *", "assert not of_log('test', b' \\n' * 10**6).tests"),
    "a log of one line": ("from bot.github.evidence import *", "assert not of_log('test', b'FAIL a.' * 10**6).tests"),
    "a log of lines that nearly name a test": (
        "from bot.github.evidence import *",
        "assert not of_log('test', b'[ERROR] %b\\n[ERROR] %b\\n' % (b'aa' * 499, b'a(' * 499) * 10**4).tests",
    ),
    "an archive that inflates": (
        "from bot.github.evidence import named_in_archive",
        "with zipfile.ZipFile(packed := io.BytesIO(), 'w', 8, compresslevel=1) as z, z.open('r.xml', 'w') as file:\n"
        "    for _ in range(500): file.write(bytes(1 << 20))\n"
        "assert not list(named_in_archive(packed.getvalue()))",
    ),
    "a report of tiny elements": (
        "from worker.runners.junit import *",
        "assert read_junit(b'<a>' + b'<b/>' * (LARGEST_REPORT // 4 - 2) + b'</a>') == []",
    ),
    "a source file": (
        "from index.parsing.source import *",
        "assert Source.decode('a.py', b'x\\n' * LARGEST_SOURCE) is None",
    ),
    "a comment": (
        "from bot.reviews.commands import command_in; from worker.contract.remark import read_remark",
        "for piece in ('> ', '`', '[', '<code>', '(', 'a', ' ', '\\n'):\n"
        "    read_remark(command_in('/sargam fix x' + piece * (65000 // len(piece))).hint)",
    ),
    "a test's output": (
        "from worker.runners.traces import *",
        "for piece in ('/a', 'a.', ' ', 'expected a ', '\\n', 'at a.', 'a.py:1\\n'):\n"
        "    assert diagnosed(Result('t', 'failed'), (piece * 300 + '\\n') * 3000, Paths(['a.py'], '.')).kind",
    ),
    "one endless message from the sandbox": ("from worker.runners.wire import Wire", _FLOOD.format(b"x")),
    "endless small messages from the sandbox": ("from worker.runners.wire import Wire", _FLOOD.format(b"{}\n")),
}


@pytest.mark.parametrize(("imports", "trial"), TRIALS.values(), ids=TRIALS)
def test_too_much_costs_little(imports, trial):
    script = _CAPPED.format(imports=imports, trial=trial)
    done = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
