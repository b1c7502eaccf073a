"""Installs pre-commit's hooks, and has the environment's `pre-commit` skip those that could not be installed."""

import os
import shlex
import sys
from pathlib import Path

from pre_commit.clientlib import load_config
from pre_commit.repository import all_hooks, install_hook_envs
from pre_commit.store import Store


def main() -> None:
    settings, home = sys.argv[1:]
    os.chdir(os.path.dirname(settings))
    store, skipped = Store(home), []
    for hook in all_hooks(load_config(settings), store):
        try:
            install_hook_envs([hook], store)
        except Exception as error:
            # It may need Docker, or a toolchain from a host that is out of reach. The other hooks still serve.
            print(f"The hook {hook.id} is skipped: {error}")
            skipped.append(hook.id)
    variables = f'PRE_COMMIT_HOME={shlex.quote(home)} SKIP="$SKIP",{shlex.quote(",".join(skipped))}'
    program = Path(sys.executable).with_name("pre-commit")
    program.unlink()
    program.write_text(f'#!/bin/sh\n{variables} exec {shlex.quote(sys.executable)} -m pre_commit "$@"\n')
    program.chmod(0o755)


if __name__ == "__main__":
    main()
