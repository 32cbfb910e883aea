"""A deployment that is only sent readings, on real Kafka. The fleet is simulated."""

import signal

import numpy as np
import polars as pl

from fadecast.api.light import forecast_light
from tests.daemon.support import lines
from tests.light_stream.test_learning import product
from tools.deployment import wait_for

WEEKS, AHEAD = 20, 6


def keyed(readings):
    return [(item["device_id"], item) for item in sorted(readings, key=lambda item: item["hours"])]


def test_a_new_deployment_teaches_itself_and_recovers_and_replays_exactly(deployment):
    deployment.settings |= {"model": None, "tick_seconds": 1}
    everything = product("P", weeks=WEEKS + AHEAD)
    truth = {(item["device_id"], item["hours"]): item["relative_output"] for item in everything}
    seen = [item for item in everything if item["hours"] < 168 * WEEKS]
    *earlier, last = [[item for item in seen if item["hours"] == 168 * week] for week in range(WEEKS)]

    def error(forecasts):
        points = [(each["device_id"], point) for each in forecasts for point in each["forecast"]]
        return np.mean([abs(point["relative_output"] - truth[device, point["hours"]]) for device, point in points])

    worker = deployment.start().wait_ready()
    deployment.send("readings", keyed(item for week in earlier for item in week))
    wait_for(lambda: deployment.read("learned") and deployment.quiet(), "a learned model", 300, every=1)
    worker.end(signal.SIGKILL)
    deployment.start().wait_ready()
    deployment.send("readings", keyed(last))
    newest = [each for each in deployment.read("forecasts", at_least=len(seen)) if each["hours"] == last[0]["hours"]]

    assert {each["model_version"][:8] for each in newest} == {"learned-"}
    assert error(newest) < 1.1 * error(forecast_light(pl.DataFrame(seen)).to_dicts())
    summary = lines(deployment.command("replay", "--into", "again" + deployment.prefix, "--format", "jsonl").stdout)
    [forecasts] = [row for row in summary if row["topic"] == "forecasts"]
    assert forecasts["same"] == len(seen)
