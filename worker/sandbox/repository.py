"""A fresh git repository for a sandbox: two commits, base and head, and no remotes, credentials or hooks.

The host only packs the base's tree, from the user's checkout. Everything else is done inside.
"""

import re
import shlex
from contextlib import suppress
from pathlib import Path

from index.git import GitError, git, git_bytes
from worker.sandbox.bubblewrap import SYSTEM_PATH
from worker.sandbox.snapshot import Snapshot

_SCRIPT = """cd "${{SARGAM_CHECKOUT:-.}}" && here=$(dirname "$0") || exit
export PATH="$PATH:{path}" GIT_AUTHOR_NAME=Sargam GIT_COMMITTER_NAME=Sargam EMAIL=sargam@localhost
if [ ! -d .git ]; then
  git init -q --template= && git symbolic-ref HEAD refs/heads/sargam
  mkdir .git/info && cp "$here/exclude" .git/info
  echo "$here" >.git/objects/info/alternates
  git update-ref refs/base "$(git commit-tree -m Base {tree})"
  for name in {names}; do git update-ref "refs/$name" refs/base; done
  git read-tree refs/base
fi
git add -A
git update-ref HEAD "$(git commit-tree -m Head -p refs/base "$(git write-tree)")"
{tag}
"""


def write_repository(snapshot: Snapshot, base: str, named: str | None, folder: Path) -> None:
    """Leaves in the folder a script, `commit`, which makes a sandbox's files as they then are its head commit."""
    checkout, tag = snapshot.checkout, ""
    tree = git(checkout, "rev-parse", f"{base}^{{tree}}")
    (folder / "pack").mkdir()
    pack = git_bytes(checkout, "pack-objects", "--revs", "--window=0", "--stdout", stdin=f"{tree}\n".encode())
    git(checkout, "index-pack", "--stdin", str(folder / "pack/base.pack"), stdin=pack)
    # Versions are worked out from the last tag.
    with suppress(GitError):
        name, distance, _ = git(checkout, "describe", "--tags", "--long").rsplit("-", 2)
        tag = shlex.join(["git", "tag", "-fam", "Tag", "--", name, "HEAD" if distance == "0" else "refs/base"])
    branches = ["main", "master", *([named.removeprefix("origin/")] if named and named != "HEAD" else [])]
    names = [f"{kind}/{name}" for name in branches for kind in ("heads", "remotes/origin")] + ["remotes/origin/HEAD"]
    ignored = git(checkout, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory").split("\0")
    ignored += (str(path.relative_to(checkout)) for path in snapshot.shared)
    patterns = [f"/{re.sub(r'[][*?\\]', r'\\\g<0>', path.rstrip('/'))}\n" for path in ignored if path]
    (folder / "exclude").write_text("".join(patterns) + "__pycache__\n", errors="surrogateescape")
    (folder / "commit").write_text(_SCRIPT.format(path=SYSTEM_PATH, tree=tree, names=shlex.join(names), tag=tag))
    for path in folder.rglob("*"):
        path.chmod(0o755)
