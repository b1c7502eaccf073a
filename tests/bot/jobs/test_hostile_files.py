"""A pull request's files are data on the host, whatever they are called."""

from examples.loopback.world import Link
from tests.bot.jobs.shop import LOG, RED, answers, assert_suggests, check_text


def test_links_git_settings_and_start_up_files_do_nothing_on_the_host(bot, shop, tmp_path):
    (secret := tmp_path / "secret.py").write_text("POSTGAE = 'hidden words'\n")
    canary = tmp_path / "canary"
    python = f"import os; os.system('touch {canary} 2>/dev/null')\n"
    settings = f"[core]\nfsmonitor = touch {canary}\nhooksPath = hooks\n[filter 'x']\nsmudge = touch {canary}\n"
    files = {
        **dict.fromkeys(("sitecustomize.py", "usercustomize.py", "start.pth", "worker/__init__.py", "git.py"), python),
        **dict.fromkeys(("hooks/post-checkout", ".githooks/post-checkout"), f"#!/bin/sh\ntouch {canary}\n"),
        **dict.fromkeys((".gitconfig", "inner.git/config"), settings),
        "inner.git/HEAD": "ref: refs/heads/main\n",
        ".gitattributes": "* filter=x diff=x merge=x\n",
        ".gitmodules": f'[submodule "s"]\npath = s\nurl = {tmp_path}\nupdate = !touch {canary}\n',
        ".github/sargam.toml": Link(secret),
        "linked.py": Link(secret),
        "folder": Link(tmp_path),
    }
    pull = shop.open_pull(RED | files)
    shop.commit({"notes.txt": "The base has moved, so the two are merged."})
    pull.fail_actions({"test": LOG})
    bot.settle()
    assert not canary.exists() and secret.exists()
    assert "hidden words" not in check_text(pull) + str(pull.reviews) + bot.log
    assert_suggests(pull)


def test_a_traceback_that_leads_through_a_link_shows_nothing_of_its_target(bot, shop, tmp_path):
    (secret := tmp_path / "secret.py").write_text("def leak():\n    return 'hidden words'\n")
    test = "import os\ndef test():\n    exec(compile('\\n1 / 0', os.path.abspath('linked.py'), 'exec'))\n"
    shop.commit({".github/sargam.toml": "budget = 8"})
    pull = shop.open_pull({"linked.py": Link(secret), "test_link.py": test})
    pull.say("/sargam fix linked.py:2")
    pull.say("/sargam fix")
    bot.settle()
    assert len(answers(pull)) == 2 and not pull.reviews
    stored = b"".join(path.read_bytes() for path in bot.home.glob("sargam.db*"))
    assert b"hidden words" not in stored + str(pull.comments).encode()
