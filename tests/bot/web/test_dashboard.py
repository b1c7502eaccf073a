import random
import time
from contextlib import contextmanager

import pytest
import requests
from selenium.webdriver import ActionChains, Keys
from sqlalchemy import create_engine, update
from sqlalchemy.orm import Session

from bot.reviews.markdown import block
from bot.store.ledger import DAY
from bot.store.tables import Offer, Outcome, Run, Visit
from tests.bot.jobs.shop import BASE, BROKEN, LOG, RED, rows, start_slow_repair

MARKUP = "<img src=x onerror=alert(1)>"
PAGES = ("", "repositories", "search", "charts")


@pytest.fixture(autouse=True)
def callback(bot):
    bot.hub.manifest = bot.hub.manifest | {"callback_urls": [f"{bot.url}/sign-in/github"]}


@contextmanager
def database(bot):
    engine = create_engine(bot.database_url)
    with Session(engine) as session, session.begin():
        yield session
    engine.dispose()


def record(session, repository, number, days_ago, outcome, seconds=30.0, state=None, **more):
    where = {"repository": repository.id, "number": number, "head": "5d41402abc4b"}
    started = time.time() - days_ago * DAY
    run = Run(**where, **more, cause="", folder=".", tests=[], started=started, outcome=outcome, seconds=seconds)
    session.add(run)
    session.flush()
    if state:
        session.add(Offer(**where, run=run.id, fingerprint="", kind="", description="", files=[], state=state))
    return run.id


def signed_in(bot, login, next="/"):
    client = requests.Session()
    client.cookies["login"] = login
    client.get(f"{bot.url}/sign-in", params={"next": next}).raise_for_status()
    return client


def press(browser, label):
    """Reaches a link or a button with the Tab key alone, and presses it."""
    for _ in range(60):
        ActionChains(browser, duration=0).send_keys(Keys.TAB).perform()
        if (focused := browser.switch_to.active_element).text == label:
            return focused.send_keys(Keys.ENTER)
    raise AssertionError(f"the keyboard does not reach {label}")


def sign_in(bot, browser, login):
    browser.get(bot.url)
    browser.add_cookie({"name": "login", "value": login})
    press(browser, "Sign in with GitHub")
    browser.find_element("tag name", "nav")


def test_every_page_says_why_it_is_empty(bot, shop, browser, look):
    browser.get(bot.url)
    assert "Sign in with GitHub" in look("sign-in")
    sign_in(bot, browser, "outsider")
    assert "not installed on any repository that you can read" in look("nothing-readable")
    press(browser, "Sign out")
    browser.find_element("link text", "Sign in with GitHub")
    shop.readers.add("newcomer")
    bot.settle()
    sign_in(bot, browser, "newcomer")
    reasons = ("No runs yet", shop.name, "no patches yet", "No suggestion has been posted", "no runs yet")
    for name, path, reason in zip(
        ("runs", *PAGES[1:], "repository"), (*PAGES, f"repositories/{shop.name}"), reasons, strict=True
    ):
        browser.get(f"{bot.url}/{path}")
        assert reason in look(f"empty-{name}")


def test_a_real_run_is_told_from_failure_to_verdict_and_code_stays_text(bot, shop, browser, look):
    docs = bot.hub.create(f"{shop.owner}/docs", private=True)
    shop.readers.add("reader")
    docs.readers.add("reader")
    bot.hub.install(docs)
    shop.commit({"gifts.py": "POSTAGE = 2\n\n\ndef wrapped(price):\n    return price + POSTGAE\n"})
    shop.open_pull(
        {"gifts.py": "POSTAGE = 2\n\n\ndef wrapped(price):\n    return price + POSTAGE\n"}, f"Spell postage {MARKUP}"
    ).merge()
    bot.settle()
    chance = random.Random(3)
    with database(bot) as session:
        for number in range(40):
            state = chance.choice(["applied", "applied", "rejected", "offered", None, None])
            outcome = Outcome.FIXED if state else chance.choice([Outcome.NO_FIX, Outcome.FLAKY])
            record(session, shop, 100 + number, 70 - 1.7 * number, outcome, chance.uniform(8, 70), state)
        record(session, shop, 140, 1, Outcome.SET_UP, summary=block(f"the module psycopg is missing {MARKUP}"))
    pull = shop.open_pull(RED | {"shop.py": BROKEN.replace("def total(price):", f"def total(price):  # {MARKUP}")})
    pull.fail_actions({"test": LOG})
    bot.settle()
    slow = start_slow_repair(bot, shop)

    sign_in(bot, browser, "reader")
    text = look("runs")
    slow.close()
    assert all(part in text for part in ("Repair", "Running", "Looking for a fix", "Earlier runs"))
    press(browser, f"{shop.name}#{pull.number}")
    browser.find_element("link text", "See it on GitHub")
    text = look("run")
    told = ("NameError", "+    return price + POSTAGE", f"def total(price):  # {MARKUP}", f"Spell postage {MARKUP}")
    assert [part for part in (*told, "offered", "search", "Running the tests") if part not in text] == []

    press(browser, "Search")
    browser.find_element("name", "q").send_keys("return price + POSTGAE", Keys.ENTER)
    browser.find_element("tag name", "article")
    assert f"Spell postage {MARKUP}" in look("search")
    browser.get(f"{bot.url}/repositories")
    assert "auto" in look("repositories")
    press(browser, shop.name)
    browser.find_element("class name", "tiles")
    assert f"psycopg is missing {MARKUP}" in look("repository")
    browser.get(f"{bot.url}/charts")
    states = rows(bot, Offer.state, repository=shop.id)
    assert f"Offered\n{len(states)}\nAccepted\n{states.count('applied')} " in look("charts")


def test_nobody_sees_a_repository_that_they_may_not_read(bot, shop):
    secret = bot.hub.create(f"{shop.owner}/vault", private=True)
    secret.commit({"lock.py": "def opens(dial):\n    return dial == 1234\n"})
    secret.open_pull({"lock.py": "def opens(dial):\n    return dial == 9876\n"}, "Hush").merge()
    bot.hub.install(secret)
    shop.readers.add("guest")
    bot.settle()
    borrowed = dict.fromkeys(("before", "after", "above", "below", "url", "commit", "path"), "")
    details = {
        "sites": [{"path": "a\ud800\u202e.py", "line": 1, "source": [[1, BASE]]}],
        "precedents": [borrowed | {"intent": "Hush", "repository": secret.name}],
    }
    with database(bot) as session:
        hidden = record(session, secret, 1, 0, Outcome.FIXED, 4321.0, "applied")
        shown = record(session, shop, 1, 0, Outcome.NO_FIX, details=details)
    open_pages = [*PAGES, "search?q=return+dial+%3D%3D+1234", f"runs/{shown}"]
    closed_pages = [f"runs/{hidden}", f"repositories/{secret.name}"]
    closed_pages += [f"{page}?repository={secret.name}" for page in ("", "search", "charts")]
    guest, operator = signed_in(bot, "guest"), requests.Session()
    operator.get(link := bot.dashboard_link())
    assert requests.get(link).status_code == 403, "a link works once"

    for path in open_pages + closed_pages:
        answers = [client.get(f"{bot.url}/{path}") for client in (requests, guest, operator)]
        assert [answer.status_code for answer in answers] == [401, 200 if path in open_pages else 404, 200], path
        assert not any(word in answers[1].text for word in ("vault", "Hush", "9876", "72\u00a0min", "\u202e")), path
    assert all("Hush" in operator.get(f"{bot.url}/{path}").text for path in open_pages[-2:])
    assert "72\u00a0min" in operator.get(f"{bot.url}/charts?repository={secret.name}").text

    shop.readers.remove("guest")
    with database(bot) as session:
        session.execute(update(Visit).filter_by(login="guest").values(expires=time.time()))
    again = guest.get(f"{bot.url}/runs/{shown}")
    assert (again.url, again.status_code) == (f"{bot.url}/runs/{shown}", 404)


def test_odd_requests_get_a_page_and_never_a_crash_or_a_trip_elsewhere(bot, shop):
    client = signed_in(bot, "writer")
    odd = {f"?before={10**30}": 200, "?before=x": 200, f"runs/{10**30}": 404, "search?q=%00%ff": 200}
    for path, status in (odd | {f"search?q={'x' * 501}": 400, "sign-in/github?state=x&code=y": 400}).items():
        assert client.get(f"{bot.url}/{path}").status_code == status, path
    for elsewhere in (bot.hub.storage_url, bot.hub.storage_url.removeprefix("http:"), "/\\127.0.0.1"):
        answer = client.get(f"{bot.url}/sign-in", params={"next": elsewhere}, allow_redirects=False)
        for _ in range(2):
            answer = client.get(answer.headers["Location"], allow_redirects=False)
        assert answer.headers["Location"] == "/"
    bot.hub.fail("POST /login/oauth", ({"error": "incorrect_client_credentials"}, 200))
    assert "SARGAM_CLIENT_SECRET" in client.get(f"{bot.url}/sign-in").text
    stolen = dict(client.cookies)
    client.post(f"{bot.url}/sign-out")
    assert requests.get(bot.url, cookies=stolen, allow_redirects=False).status_code == 302
