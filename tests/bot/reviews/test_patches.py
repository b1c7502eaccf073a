import random

from bot.reviews import patches, wording
from bot.reviews.suggestions import in_diff
from index.git import git
from tests.bot.jobs.shop import clone, run_local_command
from worker.contract.patch import Change, Executable

LINES = [
    b"a\n",
    b"b\r\n",
    b"\n",
    b"caf\xe9\n",
    b"nul\0\n",
    b"cr\rin\n",
    b"\xef\xbb\xbfbom\n",
    b"```\n",
    b"end  ",
    b"-- x\n",
]
PATHS = ["plain.py", "a b/c d.py", "é/ü.txt", 'quo"te', "tab\there", "$(id)", "x b/y", "-dash"]


def test_the_local_command_stages_exactly_the_patch(hosted, tmp_path):
    chance = random.Random(7)

    def content():
        return None if chance.random() < 0.2 else b"".join(chance.choices(LINES, k=chance.randrange(8)))

    for number in range(12):
        drawn = (
            Change(path, content(), after := content(), after is not None and chance.random() < 0.15) for path in PATHS
        )
        changes = [each for each in drawn if each.before != each.after or each.executable]
        pull = hosted.open_pull({each.path: each.before for each in changes} | {"inner/file": ""})
        root = clone(pull, tmp_path / str(number))
        git(root, "config", "apply.whitespace", "fix")
        run_local_command(patches.local_command(changes), root / "inner")
        pull.push({each.path: Executable(each.after) if each.executable else each.after for each in changes})
        assert git(root, "write-tree") == hosted.git("rev-parse", f"{pull.head}^{{tree}}")


def test_a_large_formatting_patch_is_one_short_message():
    changes = [Change(f"f{n}.py", b"x=%d\n" % n * 40, b"x = %d\n" % n * 40) for n in range(50)]
    assert in_diff(changes, {each.path: "@@ -0,0 +1,40 @@" + "\n+x" * 40 for each in changes}) == []
    unfolded, _, rest = wording.as_diff(changes).partition("<details>")
    assert "50 files" in unfolded and "`f0.py` (+40 -40)" in unfolded and unfolded.count("\n") < 20
    assert len(rest + patches.local_command(changes)) < 20_000


def test_a_patch_too_large_for_a_comment_is_not_cut_short():
    text = patches.local_command([Change("f", None, random.Random(1).randbytes(50_000))])
    assert "too large" in text and "base64" not in text
