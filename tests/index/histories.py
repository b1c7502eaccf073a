"""Builds long histories quickly, and reads a corpus back."""

from sqlalchemy import select

from index.git import git
from index.schema import StoredCommit, StoredPatch


def build(root, commits):
    """Appends one commit on main for each (message, {path: text})."""
    root.mkdir(exist_ok=True)
    fresh = not (root / ".git").exists()
    git(root, "init", "-q", "-b", "main")
    stream = []
    for number, (message, files) in enumerate(commits):
        stream.append("commit refs/heads/main\ncommitter Test <test@example.com> 1700000000 +0000\n" + _data(message))
        if not number and not fresh:
            stream.append("from refs/heads/main^0\n")
        stream += (f"M 100644 inline {path}\n{_data(text)}" for path, text in files.items())
    git(root, "fast-import", "--quiet", stdin="".join(stream).encode())
    return root


def grown(root, *triples, message="Fix it"):
    """A history with one commit for each (above, inserted, below)."""
    return edited(root, *((f"{a}\n{b}", f"{a}\n{new}\n{b}") for a, new, b in triples), message=message)


def edited(root, *pairs, message="Fix it"):
    """A history with one commit for each (before, after), in files of their own."""
    start = {f"m{n}.py": f"{before}\n" for n, (before, _) in enumerate(pairs)}
    return build(root, [("Start", start), *((message, {f"m{n}.py": f"{p[1]}\n"}) for n, p in enumerate(pairs))])


def _data(text):
    return f"data {len(text.encode())}\n{text}\n"


def contents(corpus):
    """Everything stored, but for the serials, which record only the order of writing."""
    columns = [column for column in StoredPatch.__table__.c if column.name not in ("serial", "repository")]
    with corpus.engine.connect() as connection:
        commits = connection.execute(
            select(StoredCommit.sha, StoredCommit.reverts, StoredCommit.skipped, StoredCommit.functions)
        )
        return sorted(map(repr, commits)), sorted(map(tuple, connection.execute(select(*columns))))


def changes(corpus):
    with corpus.engine.connect() as connection:
        return {(b.strip(), a.strip()) for b, a in connection.execute(select(StoredPatch.before, StoredPatch.after))}
