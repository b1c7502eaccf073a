import pytest

from bot.reviews.commands import Command, command_in
from worker.contract.request import Place


@pytest.mark.parametrize(
    ("body", "command"),
    [
        ("/sargam fix", Command("fix")),
        ("  /Sargam FIX \r\n", Command("fix")),
        ("Thanks!\r\n/sargam stop\r\nBye", Command("stop")),
        ("> earlier\n\n/sargam apply", Command("apply")),
        ("/sargam", Command("help")),
        (
            "/sargam fix pkg/__init__.py:12 use `a[0](b)` *here*",
            Command("fix", Place("pkg/__init__.py", 12), "use `a[0](b)` *here*"),
        ),
        ("/sargam fix `./é.py:3-5`", Command("fix", Place("é.py", 3, 5))),
        ("/sargam fix --budget 9999; rm -rf x", Command("fix", hint="--budget 9999; rm -rf x")),
        ("/sargam apply --force", Command("help", unknown="/sargam apply --force")),
        ("/sargam dance", Command("help", unknown="/sargam dance")),
    ],
)
def test_commands_are_read(body, command):
    assert command_in(body) == command


@pytest.mark.parametrize(
    "body",
    [
        "> /sargam fix",
        "> quoted, and carried on\n/sargam fix",
        "```\n/sargam fix\n```",
        "~~~\n/sargam fix",
        "````\n```\n/sargam fix\n````",
        "    /sargam fix",
        "`/sargam fix`",
        "`code\n/sargam fix\n`",
        "<!--\n/sargam fix\n-->",
        "<pre>\n\n/sargam fix\n\n</pre>",
        "<blockquote>\n\n/sargam fix\n\n</blockquote>",
        "try /sargam fix",
        "/sargamfix",
    ],
)
def test_a_command_that_is_only_quoted_is_none(body):
    assert command_in(body) is None
