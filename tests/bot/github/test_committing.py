import pytest

from bot.github import committing
from bot.github.app import PUSHING, App, InstallationToken
from bot.github.mirror import Mirror
from bot.github.remote import Poster, Remote
from worker.contract.patch import Change, Executable

FILES = {"a.py": "a\n", "old.txt": "old\n", "run.sh": Executable(b"true\n")}
PLAIN = [Change("a.py", b"a\n", b"A\r\n\xe9"), Change("old.txt", b"old\n", None), Change("new/é.txt", None, b"")]
TO_EXECUTABLE = [Change("run.sh", b"true\n", b"false\n")]
WRITES = {"signed": (PLAIN, "POST /api/graphql"), "pushed": (TO_EXECUTABLE, "POST .*git-receive-pack")}
either_way = pytest.mark.parametrize(("changes", "write"), WRITES.values(), ids=WRITES)


@pytest.fixture
def pull(hosted):
    return hosted.open_pull(FILES)


@pytest.fixture
def mirror(remote, pull, tmp_path):
    mirror = Mirror(tmp_path, remote)
    mirror.fetch_pull(remote.pull(pull.number))
    return mirror


@pytest.fixture
def commit(github, github_settings, hosted, remote, pull, mirror):
    github.granted[hosted.installation]["contents"] = "write"
    token = InstallationToken(App(github_settings), hosted.installation, hosted.id, PUSHING)
    writer, seen = Remote(github_settings, remote.repository, token), remote.pull(pull.number)
    yield lambda changes: committing.commit_fix(mirror, writer, seen, seen.head, changes, "A cause", github.bot)
    assert not github.violations


@pytest.mark.parametrize(
    ("changes", "files", "signed"),
    [
        (PLAIN, {each.path: each.after for each in PLAIN}, True),
        (TO_EXECUTABLE, {"run.sh": Executable(b"false\n")}, False),
        ([Change("b.sh", None, b"x", True), PLAIN[1]], {"b.sh": Executable(b"x"), "old.txt": None}, False),
    ],
)
def test_a_fix_is_one_commit_of_its_exact_bytes_and_modes_signed_where_it_can_be(
    hosted, pull, commit, changes, files, signed
):
    head, expected = pull.head, hosted.write(pull.head, files, "Expected")
    assert commit(changes) == commit(changes) == pull.head
    assert hosted.git("rev-parse", f"{pull.head}^", f"{pull.head}^{{tree}}").split() == [
        head,
        hosted.git("rev-parse", f"{expected}^{{tree}}"),
    ]
    assert (pull.head in hosted.signed) == signed


@either_way
def test_a_commit_that_lands_despite_an_error_is_found(github, pull, commit, changes, write):
    github.fail(write, ({"message": "Bad Gateway"}, 502), lands=True)
    assert commit(changes) == pull.head
    assert len(pull.commits()) == 2


@either_way
def test_a_branch_that_is_reset_meanwhile_is_left_alone(github, pull, commit, changes, write):
    github.fail(write, first=lambda: pull.point_at(pull.base))
    with pytest.raises(committing.NotCommitted, match=r"(?s)was refused.*Apply it locally"):
        commit(changes)
    assert pull.head == pull.base


def test_unasked_commits_cannot_loop(github, hosted, remote, pull, mirror, commit):
    poster, head = Poster(remote, pull.number, github.bot), pull.head

    def may(changes):
        mirror.fetch_pull(now := remote.pull(pull.number))
        return committing.may_commit_unasked(mirror, poster, now, now.head, changes)

    assert may(PLAIN) and not may([Change(".github/dependabot.yml", None, b"")])
    committing.announce(poster, commit(PLAIN), PLAIN, "")
    assert not may(TO_EXECUTABLE), "on our own commit"
    pull.moved_to(hosted.write(head, {}, "Format it otherwise", "other[bot]"))
    assert not may(TO_EXECUTABLE), "on another bot's commit"
    pull.moved_to(head)
    assert may(TO_EXECUTABLE) and not may(PLAIN), "the same fix again, after it was undone"
    for number in range(1, committing.MOST_UNASKED):
        assert may(TO_EXECUTABLE)
        committing.announce(poster, head, [Change("f", None, b"%d" % number)], "")
    assert not may(TO_EXECUTABLE)
