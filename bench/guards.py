"""Takes out each guard in turn, in a copy of the project, and checks that its test then fails."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from index.git import git
from worker.sandbox.folders import scratch_folder

ROOT = Path(__file__).parents[1]
BWRAP, SANDBOX = "worker/sandbox/bubblewrap.py", "worker/sandbox/sandbox.py"
SET_UP, SNAPSHOT = "worker/setup/environment.py", "worker/sandbox/snapshot.py"
IN_SANDBOX, IN_SET_UP = "tests/worker/test_sandbox.py", "tests/worker/setup"

GUARDS = {
    # The rule: the file, its text, what takes that out, the tests' place, and words from the test's name.
    "no network": (BWRAP, '"--unshare-net", ', "", IN_SANDBOX, "hosts_loopback"),
    "no host sockets": (BWRAP, '"--unshare-net", ', "", IN_SANDBOX, "hosts_sockets"),
    "set-up is confined": (BWRAP, '"--unshare-net", ', "", IN_SET_UP, "as_confined"),
    "no host processes": (BWRAP, '"--unshare-pid", ', "", IN_SANDBOX, "hosts_processes"),
    "no host variables": ("worker/sandbox/process.py", "env={},", "", IN_SANDBOX, "secret_in_the_environment"),
    "no home": (
        "worker/sandbox/toolchain.py",
        " and not Path.home().is_relative_to(path)",
        "",
        IN_SANDBOX,
        "in_a_file",
    ),
    "no link is followed": (SNAPSHOT, ", follow_symlinks=False", "", IN_SANDBOX, "secret_in_a_file"),
    "no ignored secrets": (
        "worker/sandbox/withholding.py",
        'SECRETS = named(f"{_STORES} {_KEYS} ',
        'SECRETS = named(f"',
        IN_SANDBOX,
        "less_secrets",
    ),
    "read-only": (BWRAP, '"--ro-bind-try"', '"--bind-try"', IN_SANDBOX, "cannot_be_written"),
    "not root": (BWRAP, 'f"--reuid={user}", ', "", IN_SANDBOX, "never_run_as_root"),
    "memory of each": (BWRAP, 'f"--data={MEMORY_BYTES}", ', "", IN_SANDBOX, "memory_of_one"),
    "memory of all": ("worker/sandbox/memory.py", "os.kill(largest, signal.SIGKILL)", "pass", IN_SANDBOX, "together"),
    "processes": (BWRAP, 'f"--nproc={PROCESSES}", ', "", IN_SANDBOX, "processes_are_capped"),
    "disk": (BWRAP, '"--size", str(scratch[target]), ', "", IN_SANDBOX, "disk_is_capped"),
    "output": ("worker/sandbox/process.py", "[-_KEPT_OUTPUT:]", "", IN_SANDBOX, "output_is_capped"),
    "nothing outlives": (SANDBOX, "process.stop()", "pass", IN_SANDBOX, "nothing_outlives"),
    "a sandbox or nothing": (BWRAP, "if not program:", "if False:", IN_SANDBOX, "without_bubblewrap"),
    "capped results": ("worker/runners/wire.py", "too_much or ", "", "tests/test_limits.py", "small"),
    "links in a pull request": (SNAPSHOT, "if source.is_symlink():", "if False:", "tests/bot/jobs", "through_a_link"),
    "git hooks": ("index/git.py", '"-c", "core.fsmonitor=false", ', "", "tests/index/test_git.py", "hooks"),
    "listed hosts": ("worker/setup/proxy.py", " if address.origin == wanted.origin", "", IN_SET_UP, "only_listed"),
    "the base's files": (SET_UP, "base if shared else theirs", "theirs", IN_SET_UP, "leaves_the_files_alone"),
    "a fork waits": (SET_UP, "if not shared and head is Head.FORK:", "if False:", IN_SET_UP, "changes_them_waits"),
    "no credentials for forks": (SET_UP, ".without_credentials()", "", IN_SET_UP, "changes_them_waits"),
    "nothing is reused": (SET_UP, "fill, shared, check", "fill, True, check", IN_SET_UP, "thrown_away"),
    "writers only": (
        "bot/github/remote.py",
        'found["permission"] in ("admin", "write")',
        "True",
        "tests/bot",
        "help_ans",
    ),
    "a closed list": ("bot/reviews/commands.py", '"help" if not rest', '"help"', "tests/bot/reviews", "commands_are"),
    "signatures": ("bot/web/webhook.py", "if not hmac.", "if False and hmac.", "tests/bot/web", "bad_signature"),
    "installations": (
        "index/corpus.py",
        "team = Repository.installation == installation",
        "team = EVERYTHING",
        "tests/index",
        "no_query_crosses",
    ),
    "private code": (
        "index/corpus.py",
        "team if sees_private else",
        "team if True else",
        "tests/index",
        "no_query_crosses",
    ),
    "no stored credentials": (
        "index/diffs.py",
        "if looks_secret(",
        "if False and looks_secret(",
        "tests/index",
        "credential",
    ),
    "no endpoint unasked": (
        "bot/settings.py",
        'model: str = "auto"',
        'model: str = "http://models.invalid"',
        "tests/bot/test_settings.py",
        "endpoint",
    ),
}


def status_of(copy: Path, place: str, words: str) -> int:
    # The copy comes first on the path, also for the servers that tests start.
    variables = {**os.environ, "PYTHONPATH": str(copy), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-m", "pytest", "-qx", place, "-k", words]
    return subprocess.run(command, cwd=copy, env=variables, capture_output=True, timeout=300).returncode


def fails_without(copy: Path, path: str, guard: str, instead: str, place: str, words: str) -> bool:
    original = (copy / path).read_text()
    assert original.count(guard) == 1, f"{path} does not hold {guard!r} once"
    assert status_of(copy, place, words) == 0, f"{words} does not pass with its guard in place"
    (copy / path).write_text(original.replace(guard, instead))
    status = status_of(copy, place, words)
    (copy / path).write_text(original)
    return status == 1


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.guards", description=__doc__)
    parser.add_argument("rules", nargs="*", help="by default, all")
    unguarded = 0
    with scratch_folder() as copy:
        copy.chmod(0o755)
        for name in git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1]:
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
        for rule in parser.parse_args().rules or GUARDS:
            failed = fails_without(copy, *GUARDS[rule])
            print(f"{rule}: {'its test fails' if failed else 'NO TEST FAILS'}", flush=True)
            unguarded += not failed
    sys.exit(unguarded)


if __name__ == "__main__":
    main()
