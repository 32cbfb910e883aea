import pytest

from tests.conftest import need_program
from tests.view.browser import chromium


@pytest.fixture(scope="module")
def browser():
    """Playwright holds an event loop while it runs, so it must end before tests that start their own."""
    need_program("chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page that must neither raise, nor break its security policy, nor ask another host for anything."""
    faults = []
    page = browser.new_page(viewport={"width": 1400, "height": 850})
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda asked: asked.url.startswith(("http://127.0.0.1:", "file:")) or faults.append(asked.url))
    yield page
    page.close()
    assert not faults
