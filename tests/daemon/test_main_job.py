import signal
import socket
from datetime import UTC, datetime

import psutil
import pytest

from tests.conftest import ROOT
from tests.daemon.support import by_id, lines, reading, simulated, undisturbed, without_nulls
from tools.broker import free_port
from tools.deployment import Deployment, wait_for


def latest(forecasts):
    return {each["device_id"]: without_nulls(each) for each in sorted(forecasts, key=lambda each: each["hours"])}


def test_real_readings_give_the_same_forecasts_by_file_by_kafka_and_by_demo(deployment, shared_data):
    path = shared_data / "light" / "led_pan_crispin.csv"
    from_file = latest(lines(deployment.command("light", "forecast", path, "--format", "jsonl").stdout))
    deployment.command("send", "readings", path)
    deployment.start()
    deployment.read("forecasts", at_least=180)
    from_kafka = lines(deployment.command("tail", "forecasts", "--once", "--format", "jsonl").stdout)
    from_demo = lines(deployment.command("demo", path, "--once", "--format", "jsonl").stdout)

    assert len(from_file) == 36
    assert len(from_kafka) == 180
    assert by_id(from_demo) == by_id(from_kafka)
    assert latest(from_kafka) == from_file


def test_demo_drops_nothing_of_more_output_than_its_broker_keeps(tmp_path):
    path = tmp_path / "readings.csv"
    rows = (f"one,{168 * week},{1 - week / 100_000}\n" for week in range(4000))
    others = (f"d{n},0,1\n" for n in range(30_000))
    path.write_text("device_id,hours,relative_output\n" + "".join(rows) + "".join(others))
    printed = Deployment("unused:1", tmp_path).command("demo", path, "--once", "--format", "jsonl").stdout
    assert len(printed) > 4 * 5 * 2**20
    assert len({each["id"] for each in lines(printed)}) == 34_000


def test_a_catalog_through_kafka_gives_the_dates_of_the_file_command(deployment):
    path, today = ROOT / "examples" / "catalog.csv", datetime.now(UTC).date()
    expected = lines(deployment.command("ltb", "forecast", path, "--as-of", today, "--format", "jsonl").stdout)

    def dates(rows):
        return {row["part_number"]: [row.get(name) for name in ("ltb_date", "earliest", "latest")] for row in rows}

    deployment.start().wait_ready()
    deployment.command("send", "parts", path)
    assert sum(row["source"] == "forecast" for row in expected) > 20
    wait_for(lambda: dates(expected).items() <= dates(deployment.read("ltb")).items(), "the same dates", every=1)


def test_bad_messages_keep_their_bytes_and_stop_nothing(deployment):
    good = [reading("a", week) for week in range(4)]
    bad = [b"\xff\xfe", b"{", b"", b'{"device_id": "a", "hours": -1, "relative_output": 1}', b"x" * 900_000]
    worker = deployment.start().wait_ready()
    deployment.send("readings", [*good[:2], *(("a", value) for value in bad), *good[2:]])

    assert by_id(deployment.read("forecasts", at_least=4)) == undisturbed(good)
    rejected = list(deployment.records("rejected"))
    assert [(record.key(), record.value()) for record in rejected] == [(b"a", value) for value in bad]
    headers = dict(rejected[3].headers())
    assert (headers["topic"].decode(), headers["offset"]) == (deployment.prefix + "readings", b"5")
    assert (headers["reason"], b"hours" in headers["detail"]) == (b"invalid", True)
    wait_for(lambda: worker.metric("fadecast_messages_rejected_total") == 5, "the count")
    shown = lines(deployment.command("tail", "rejected", "--once", "--format", "jsonl").stdout)
    assert (shown[0]["value_base64"], shown[1]["value"]) == ("//4=", "{")


def test_a_worker_listens_on_loopback_and_stops_cleanly(deployment):
    readings = simulated()
    worker = deployment.start(log_format="json").wait_ready()
    deployment.send("readings", readings)
    deployment.read("forecasts", at_least=len(readings))
    listening = [each.laddr for each in psutil.Process(worker.process.pid).net_connections() if each.status == "LISTEN"]

    assert listening == [("127.0.0.1", worker.port)]
    assert worker.get("/live")
    assert worker.end(signal.SIGTERM) == 0
    assert {entry["level"] for entry in lines(worker.log.read_text())} == {"info"}
    group = deployment.consumer(**{"group.id": deployment.prefix + "workers"})
    assert sum(where.offset for where in group.committed(deployment.partitions("readings"), 30)) == len(readings)
    assert deployment.start().wait_ready().log.read_text().count("replaying 0") == 5


@pytest.mark.parametrize(
    "command", [["run"], ["tail", "alerts"], ["send", "readings", ROOT / "examples" / "readings.csv"]]
)
def test_an_absent_broker_gets_one_line(tmp_path, command):
    done = Deployment(f"127.0.0.1:{free_port()}", tmp_path).command(*command, check=False)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert line.startswith("fadecast: cannot reach Kafka at 127.0.0.1:")


def test_a_taken_port_that_was_asked_for_gets_one_line(deployment):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = deployment.command("run", "--http-port", taken.getsockname()[1], check=False)
    [line] = done.stderr.splitlines()
    assert "cannot listen on 127.0.0.1" in line
