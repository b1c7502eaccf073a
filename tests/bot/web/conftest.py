import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver

OFFLINE = (
    *("--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--no-first-run", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
)
SCREENS = {"wide": (1280, "light"), "phone": (375, "dark")}


@pytest.fixture(scope="session")
def chromium():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium and its driver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in ("--headless", "--disable-gpu", "--hide-scrollbars", *OFFLINE, *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        browser.implicitly_wait(20)
        yield browser


@pytest.fixture
def browser(chromium):
    chromium.execute_cdp_cmd("Network.clearBrowserCookies", {})
    yield chromium
    # The browser logs each script, style or image that a page's policy made it refuse.
    assert [entry for entry in chromium.get_log("browser") if "status of 40" not in entry["message"]] == []


@pytest.fixture
def look(browser):
    """Checks that the page fits each screen, and returns its text. SCREENSHOTS names a folder to keep pictures in."""

    def resize(width, height):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)

    def check(name):
        text = browser.find_element("tag name", "main").text
        for screen, (width, scheme) in SCREENS.items():
            resize(width, 500)
            assert browser.execute_script("return document.documentElement.scrollWidth") <= width, (name, screen)
            if folder := os.environ.get("SCREENSHOTS"):
                colours = [{"name": "prefers-color-scheme", "value": scheme}]
                browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": colours})
                resize(width, browser.execute_script("return document.documentElement.scrollHeight"))
                browser.save_screenshot(Path(folder, f"{name}-{screen}.png"))
        assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
        return text

    return check
