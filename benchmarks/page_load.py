"""How quickly the fleet page shows a made-up fleet in headless Chromium: python -m benchmarks.page_load [DEVICES]"""

import json
import random
import statistics
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import polars as pl
from playwright.sync_api import Browser

from fadecast.view.report import write_report
from tests.monitoring.servers import get_json
from tests.view.browser import chromium, serving
from tests.view.messages import forecast, values
from tools.deployment import wait_for

REPEATS = 3
READINGS_PER_DEVICE = 40
TODAY = date(2027, 1, 1)

# What a user then does, each timed until the page has been drawn again.
ACTIONS = {
    "search": "Object.assign(byId('search'), {value: 'led-12'}).dispatchEvent(new Event('input'))",
    "due_by": "change({search: '', due: '2027-09-01'})",
    "sort": "change({due: '', sort: 'key'})",
    "export": "exportListed()",
    "visit": "change({tab: 'visit', sort: ''})",
    "lots": "change({tab: 'lots'})",
}
TIMED = """async () => {{
    const began = performance.now();
    {action};
    await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
    return (performance.now() - began) / 1000;
}}"""


def seconds_to_show(browser: Browser, url: str) -> dict[str, float]:
    """Medians. The table and the chart count from the start of navigation, with an empty cache."""
    runs = []
    for _ in range(REPEATS):
        page = browser.new_page()
        page.set_default_timeout(300_000)
        page.goto(url, wait_until="commit")
        wait = "shown => document.querySelector(shown) && performance.now() / 1000"
        loads = [page.wait_for_function(wait, arg=shown).json_value() for shown in ("#rows tr", "#chart .point")]
        runs.append(loads + [page.evaluate(TIMED.format(action=action)) for action in ACTIONS.values()])
        page.close()
    medians = (round(statistics.median(seconds), 2) for seconds in zip(*runs, strict=True))
    return dict(zip(["table", "chart", *ACTIONS], medians, strict=True))


def device(number: int, chance: random.Random) -> tuple[str, bytes, bytes]:
    remaining = chance.randrange(1, 20_000)
    shares = {"p10": 0.75, "p50": 1, "p90": 1.5}
    dates = {f"threshold_date_{name}": TODAY + timedelta(hours=remaining * share) for name, share in shares.items()}
    labels = {"site": f"site-{number % 50}", "lot": f"lot-{number // 1000}", "part_number": "UV365-A"}
    return forecast(f"led-{number}", 7000, remaining, round(chance.uniform(0.7, 1), 5), time=TODAY, **labels, **dates)


def main(devices: int) -> None:
    chance = random.Random(0)
    records = [device(number, chance) for number in range(devices)]
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        with serving(records, []) as (url, _):
            wait_for(lambda: not get_json(url + "status")["loading"], "the backlog")
            per_second = round(devices / (time.process_time() - began))
            print(json.dumps({"live": seconds_to_show(browser, url), "forecasts_per_cpu_second": per_second}))

        forecasts = pl.DataFrame(values(records, "forecasts"))
        weeks = pl.DataFrame({"hours": range(0, 168 * READINGS_PER_DEVICE, 168)})
        readings = forecasts.select("device_id").join(weeks, how="cross")
        readings = readings.with_columns(relative_output=pl.Series([chance.uniform(0.9, 1) for _ in readings["hours"]]))
        path = Path(folder, "report.html")
        began = time.process_time()
        write_report(path, readings=readings, forecasts=forecasts, as_of=TODAY)
        cost = {"cpu_seconds": round(time.process_time() - began, 1), "megabytes": round(path.stat().st_size / 1e6, 1)}
        print(json.dumps({"report": seconds_to_show(browser, path.as_uri()), **cost}))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20_000)
