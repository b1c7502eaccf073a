import pytest

from bot.github.mirror import Mirror
from bot.jobs.carrying import carry_to_head
from worker.contract.patch import Change


@pytest.mark.parametrize("verdict", [True, False])
def test_a_fix_that_merges_to_other_bytes_is_tested_again(hosted, remote, tmp_path, verdict):
    """Among repeated lines, git can merge an insertion to another place than the one that was tested."""
    hosted.commit({"f": "a\nb\nb\nb\nb\n"})
    pull = hosted.open_pull({"other": "x\n"})
    base = hosted.commit({"f": "a\nb\na\nb\nb\nb\n"})
    mirror, asked = Mirror(tmp_path, remote), []
    mirror.fetch_pull(remote.pull(pull.number))

    def passes(changes):
        asked.extend(change.after for change in changes)
        return verdict

    changes = carry_to_head(
        mirror, {"f": b"a\nb\na\nb\na\nb\nb\n"}, mirror.merge(pull.head, base), pull.head, base, passes
    )
    assert asked == [b"a\nb\na\nb\nb\na\nb\n"]
    assert changes == ([Change("f", b"a\nb\nb\nb\nb\n", b"a\nb\nb\na\nb\nb\n")] if verdict else None)
