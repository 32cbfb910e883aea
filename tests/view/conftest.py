from contextlib import contextmanager
from datetime import date

import polars as pl
import pytest

from fadecast.view.report import write_report
from tests.conftest import need_program
from tests.view.browser import chromium, serving
from tests.view.messages import values
from tests.view.using import TODAY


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
    own = ("http://127.0.0.1:", "file:", "blob:")
    page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
    yield page
    page.close()
    assert not faults


@pytest.fixture
def live(page):
    """Shows records on the live page on TODAY, and gives a function that publishes more."""

    @contextmanager
    def show(records, address="", **options):
        page.clock.set_fixed_time(f"{TODAY}T12:00:00Z")
        with serving(records, [], **options) as (url, publish):
            page.goto(url + address)
            yield publish

    return show


@pytest.fixture
def report(page, tmp_path):
    """Shows records in a report as of TODAY."""

    @contextmanager
    def show(records, address=""):
        kinds = {kind for kind, _, _ in records}
        frames = {kind: pl.DataFrame(values(records, kind), infer_schema_length=None) for kind in kinds}
        products = frames.pop("redesigns", None)
        readings = frames["forecasts"].select("device_id", "hours", "measured_output") if "forecasts" in kinds else None
        path = tmp_path / "report.html"
        write_report(path, readings=readings, products=products, as_of=date.fromisoformat(TODAY), **frames)
        page.goto(path.as_uri() + address)
        yield

    return show


@pytest.fixture(params=["live", "report"])
def showing(request):
    return request.getfixturevalue(request.param)
