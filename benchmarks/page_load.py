"""How quickly the fleet page shows a made-up fleet in headless Chromium: python -m benchmarks.page_load [DEVICES]"""

import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from playwright.sync_api import Browser

from fadecast.view.report import write_report
from tests.monitoring.servers import get_json
from tests.view.browser import chromium, serving
from tests.view.messages import forecast, values
from tools.deployment import wait_for

REPEATS = 5
READINGS_PER_DEVICE = 40


def seconds_to_show(browser: Browser, url: str) -> dict[str, float]:
    """Medians, from the start of navigation with an empty cache."""
    runs = []
    for _ in range(REPEATS):
        page = browser.new_page()
        page.goto(url, wait_until="commit")
        wait = "shown => document.querySelector(shown) && performance.now() / 1000"
        runs.append([page.wait_for_function(wait, arg=shown).json_value() for shown in ("#rows tr", "#chart .point")])
        page.close()
    table, chart = (round(statistics.median(seconds), 2) for seconds in zip(*runs, strict=True))
    return {"table_seconds": table, "chart_seconds": chart}


def main(devices: int) -> None:
    chance = random.Random(0)
    records = [
        forecast(f"led-{number}", 7000, chance.randrange(20_000), site=f"site-{number % 50}", part_number="UV365-A")
        for number in range(devices)
    ]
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
        write_report(path, readings=readings, forecasts=forecasts)
        cost = {"cpu_seconds": round(time.process_time() - began, 1), "megabytes": round(path.stat().st_size / 1e6, 1)}
        print(json.dumps({"report": seconds_to_show(browser, path.as_uri()), **cost}))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20_000)
