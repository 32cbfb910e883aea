from benchmarks.equipment_fleets import simulate
from tests.daemon.support import lines
from tools.deployment import wait_for


def test_units_and_lots_are_the_same_by_file_on_two_workers_and_in_a_replay(deployment, tmp_path):
    fleet, path = simulate(1, units=4, fast={"lot0": 2.0}), tmp_path / "reactors.csv"
    readings = fleet.readings(30)
    readings.write_csv(path)
    deployment.settings |= {"partitions": 4, "tick_seconds": 1, "equipment__limits": '{"u1": 0.95}'}
    from_file = lines(deployment.command("light", "units", path, "--format", "jsonl").stdout)

    workers = [deployment.start(), deployment.start()]
    wait_for(lambda: min(worker.metric("fadecast_partitions_owned") for worker in workers) >= 2, "both to serve")
    deployment.command("send", "readings", path)

    def latest():
        return {record.key().decode(): record.value() for record in deployment.records("units")}

    def agree():
        return {unit["id"] for unit in lines(b"\n".join(latest().values()))} == {unit["id"] for unit in from_file}

    def alerts():
        return [(each["id"], each["state"]) for each in deployment.read("alerts") if "device_id" not in each]

    wait_for(agree, "the file's outlooks", every=1)
    assert all(worker.metric("fadecast_messages_published_total", topic="summaries") for worker in workers)
    tailed = lines(deployment.command("tail", "units", "--once", "--format", "jsonl").stdout)
    assert {unit["unit_id"]: unit for unit in tailed} == {unit["unit_id"]: unit for unit in from_file}
    raised = {("unit_below_limit:u1:1", "raised"), ("wears_fast:lot/UV275/lot0:1", "raised")}
    wait_for(lambda: raised <= set(alerts()), "the alerts", every=1)

    last = readings.filter(unit_id="u1", hours=readings["hours"].max()).select("device_id", "hours")
    deployment.send("readings", [(row["device_id"], row | {"event": "retired"}) for row in last.to_dicts()])
    wait_for(lambda: latest()["u1"] is None, "the tombstone", every=1)
    assert [state for name, state in alerts() if name == "unit_below_limit:u1:1"] == ["raised", "cleared"]

    for worker in workers:
        worker.end()
    summary = lines(deployment.command("replay", "--into", "again" + deployment.prefix, "--format", "jsonl").stdout)
    [units] = [row for row in summary if row["topic"] == "units"]
    assert (units["same"] >= 4, units["different"], units["only_replayed"], units["only_published"]) == (True, 0, 0, 0)
