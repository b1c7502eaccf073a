"""Builds small real git repositories."""

from pathlib import Path

from index.git import git

AUTHOR = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false")


def write(root: Path, files: dict) -> None:
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def commit(root: Path, files: dict, message: str = "Change things") -> str:
    """Writes the files and commits them, starting the repository if need be. Returns the commit."""
    write(root, files)
    if not (root / ".git").exists():
        root.mkdir(parents=True, exist_ok=True)
        git(root, "init", "-q", "-b", "main")
    git(root, "add", "-A")
    git(root, *AUTHOR, "commit", "-q", "--allow-empty", "-m", message)
    return git(root, "rev-parse", "HEAD")
