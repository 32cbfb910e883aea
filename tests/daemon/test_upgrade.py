"""A deployment of release 0.1, taken over on real Kafka."""

import json
import signal
from collections import Counter
from itertools import pairwise

import pytest

from fadecast.streams.kafka.runner import TICK_KEY
from fadecast.streams.state import stored
from tests.conftest import ROOT, need
from tests.daemon.support import by_id, reading, simulated, undisturbed
from tools import releases
from tools.deployment import wait_for

EXAMPLES = ROOT / "examples"
TICK = [(TICK_KEY, b"2027-01-01T00:00:00Z")]
PART = "UV365-A"
# At a steady temperature, on which no rule has changed since.
READINGS = [(key, json.loads(value) | {"temperature_c": 55}) for key, value in simulated(devices=30, periods=40)]
# Release 0.1 raises nothing for this, and later rules do. The alert must not open unpublished in the recovery.
DIMMED = [
    reading("dimmed", n, relative_output=share, current_ma=100 * share) for n, share in enumerate([1, 1, 0.5, 0.5])
]
WORN_OUT = [reading("worn", week, relative_output=1 - 0.04 * week) for week in range(10)]


@pytest.fixture(scope="module")
def old():
    need(releases.available(releases.FIRST), "the project's git history")
    return releases.program_of(releases.FIRST)


@pytest.fixture
def deployment(deployment):
    deployment.settings |= {"model": None, "tick_seconds": 0}
    return deployment


def live_formats(deployment, kind):
    newest = {(record.partition(), record.key()): record.value() for record in deployment.records(kind)}
    return {key.split(b"/")[0] for (_, key), value in newest.items() if value is not None and key != stored.CLAIM_KEY}


def assert_each_once(deployment, readings):
    forecasts = deployment.read("forecasts", at_least=len(readings))
    assert [(each["id"], each["life"]) for each in by_id(forecasts)] == [
        (each["id"], each["life"]) for each in undisturbed(readings)
    ]
    assert max(Counter((each["id"], each["state"]) for each in deployment.read("alerts")).values()) == 1
    return forecasts


def test_a_deployment_killed_in_mid_stream_loses_nothing_and_repeats_nothing(deployment, old, tmp_path):
    model = tmp_path / "model.json"
    deployment.command("light", "train", EXAMPLES / "readings.csv", "--out", model, program=old)
    deployment.command("send", "models", model, "--part-number", PART, program=old)
    deployment.send("parts", TICK)
    for kind, file in [("parts", "catalog"), ("supply", "supply"), ("cases", "decided")]:
        deployment.command("send", kind, EXAMPLES / f"{file}.csv", program=old)

    # A checkpoint holds the first readings. The next ones, a tick and an open alert are in the journal's tail alone.
    deployment.send("readings", READINGS[:500])
    worker = deployment.start(program=old).wait_ready()
    deployment.read("forecasts", at_least=500)
    assert worker.end() == 0
    worker = deployment.start(program=old).wait_ready()
    deployment.send("readings", WORN_OUT + DIMMED[:3] + READINGS[500:700])
    for partition in range(2):
        deployment.send("readings", TICK, partition=partition)
    wait_for(lambda: any(plan["devices"] for plan in deployment.read("plans")), "a plan that follows the wear")
    published = deployment.read("forecasts", at_least=713)
    deployment.send("readings", READINGS[700:900])
    worker.end(signal.SIGKILL)
    assert live_formats(deployment, "state") == {b"v1"}
    stock = {plan["part_number"]: plan["stock"] for plan in deployment.read("plans")}[PART]
    decided = {
        case["case_id"]: case["resolution"] for case in deployment.read("resolutions") if case["state"] == "decided"
    }
    [crossed] = [each for each in deployment.read("alerts") if each["id"] == "threshold_crossed:worn:1"]

    worker = deployment.start().wait_ready()
    replaced = reading("worn", 0, event="replaced")
    deployment.send("readings", [*READINGS[900:], DIMMED[3], replaced])
    deployment.send("supply", [(PART, {"on_order": 7})])
    deployment.send("cases", [(case_id, {"part_number": "MOVED"}) for case_id in decided])
    everything = [*READINGS, *WORN_OUT, *DIMMED, replaced]
    forecasts = assert_each_once(deployment, everything)

    # Histories and the user's model: the forecasts are those of a worker that saw it all.
    expected = {each["id"]: each for each in undisturbed(everything, models={PART: model.read_bytes()})}
    of_part = [each for each in forecasts if each.get("part_number") == PART]
    assert len(of_part) > 300
    for each in of_part:  # release 0.1 kept its filter in double precision, so the last digit may differ
        assert each["forecast"] == [pytest.approx(point, abs=1.5e-5) for point in expected[each["id"]]["forecast"]]
    assert (
        len({each["model_version"] for each in of_part + [e for e in published if e.get("part_number") == PART]}) == 1
    )
    # The open alert clears under its own id.
    assert [each["state"] for each in deployment.read("alerts") if each["id"] == crossed["id"]] == ["raised", "cleared"]
    assert [each["state"] for each in deployment.read("alerts") if each["id"] == "output_low:dimmed:1"] == ["raised"]
    # Stock and decisions are still there for a message to change.
    wait_for(deployment.quiet, "the supply processor", every=1)
    plan = {plan["part_number"]: plan for plan in deployment.read("plans")}[PART]
    assert (plan["stock"], plan["on_order"]) == (stock, 7) and stock > 0
    moved = {
        case["case_id"]: case["resolution"]
        for case in deployment.read("resolutions")
        if case.get("part_number") == "MOVED"
    }
    assert moved == decided and len(decided) > 100
    for kind in ("ltb", "resolutions", "plans"):
        by_key = sorted(deployment.records(kind), key=lambda record: record.key())
        assert all((a.key(), a.value()) != (b.key(), b.value()) for a, b in pairwise(by_key))

    # The upgraded state is whole by itself.
    assert live_formats(deployment, "state") == live_formats(deployment, "supply-state") == {b"v2"}
    parts_before = len(deployment.read("ltb"))
    worker.end(signal.SIGKILL)
    worker = deployment.start().wait_ready()
    more = READINGS[-1][0].decode()
    deployment.send("readings", last := [(more, {"device_id": more, "hours": 168 * 41, "relative_output": 0.7})])
    assert_each_once(deployment, everything + last)
    assert len(deployment.read("ltb")) == parts_before
    wait_for(lambda: worker.metric("fadecast_cases", state="decided") == len(decided), "the decided cases")


def test_in_a_rolling_restart_an_older_worker_stops_with_one_line_and_harms_nothing(deployment, old):
    deployment.settings["partitions"] = 4
    older = deployment.start(program=old).wait_ready()
    deployment.send("readings", READINGS[:400])
    deployment.read("forecasts", at_least=400)

    newer = deployment.start().wait_ready()
    wait_for(lambda: newer.metric("fadecast_partitions_owned") and older.metric("fadecast_partitions_owned"), "both")
    deployment.send("readings", READINGS[400:800])
    deployment.read("forecasts", at_least=800)
    assert live_formats(deployment, "state") == {b"v1", b"v2"}

    assert newer.end() == 0  # which hands its upgraded partitions back
    assert older.process.wait(90) == 1
    assert "written by a newer fadecast" in older.log.read_text().splitlines()[-1]
    deployment.send("readings", READINGS[800:])
    deployment.start()
    assert_each_once(deployment, READINGS)
    assert not list(deployment.records("rejected"))


def test_state_that_cannot_be_loaded_ends_the_worker_and_is_left_as_it_was(deployment, old):
    deployment.settings["partitions"] = 1
    worker = deployment.start(program=old).wait_ready()
    deployment.send("readings", READINGS[:100])
    deployment.read("forecasts", at_least=100)
    worker.end()
    *_, piece = (record for record in deployment.records("state") if record.key() == b"v1/piece/devices/0")
    deployment.send("state", [(piece.key(), piece.value()[:-100])])

    done = deployment.command("run", check=False, http_port=0)
    assert done.returncode == 1
    assert "state partition 0, which is left as it was: the piece 'devices/0'" in done.stderr.splitlines()[-1]

    assert live_formats(deployment, "state") == {b"v1"}
