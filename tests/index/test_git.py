from index.git import git
from tests.repositories import commit


def test_a_repositorys_hooks_and_monitor_are_never_run(tmp_path):
    commit(checkout := tmp_path / "checkout", {"a.py": ""})
    (hook := checkout / ".git/hooks/post-checkout").write_text(f"#!/bin/sh\ntouch {tmp_path}/canary\n")
    hook.chmod(0o755)
    git(checkout, "config", "core.fsmonitor", str(hook))
    git(checkout, "checkout", "--detach")
    git(checkout, "ls-files", "--others")
    assert not (tmp_path / "canary").exists()
