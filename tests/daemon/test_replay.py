import signal
from datetime import UTC, datetime

import pytest

from fadecast.models.light.model import LightModel
from tests.conftest import ROOT
from tests.daemon.support import by_id, lines, simulated
from tools.deployment import Deployment, wait_for


@pytest.fixture(scope="module")
def past(kafka, tmp_path_factory):
    """A finished run with ticks, a catalog, a restart, and a model that arrived after 200 of its 400 readings."""
    folder = tmp_path_factory.mktemp("past")
    with Deployment(kafka.address, folder, tick_seconds=0.5) as deployment:
        readings, deployment.model = simulated(20, 20), folder / "model.json"
        worker = deployment.start()
        deployment.command("light", "train", ROOT / "examples" / "readings.csv", "--out", deployment.model)
        worker.wait_ready()
        deployment.command("send", "parts", ROOT / "examples" / "catalog.csv")
        deployment.send("readings", readings[:200])
        deployment.read("forecasts", at_least=200)
        deployment.middle = datetime.now(UTC)
        deployment.command("send", "models", deployment.model, "--part-number", "UV365-A")
        wait_for(lambda: sum(b"model/UV365-A" in r.value() for r in deployment.records("journal")) == 2, "the model")
        deployment.send("readings", readings[200:300])
        deployment.read("forecasts", at_least=300)
        deployment.read("ltb", at_least=50)
        worker.end(signal.SIGKILL)
        worker = deployment.start()
        deployment.send("readings", readings[300:])
        deployment.read("forecasts", at_least=400)
        worker.wait_ready().end()
        yield deployment


def replay(past, name, *arguments):
    done = past.command("replay", "--into", f"{past.prefix}{name}.", "--format", "jsonl", *arguments)
    return {row["topic"]: row for row in lines(done.stdout)}, done.stderr


def test_a_model_reaches_a_running_worker_for_its_part_alone(past):
    version = LightModel.from_json(past.model.read_bytes()).version
    forecasts = past.read("forecasts")
    with_new_model = [each for each in forecasts if each["model_version"] == version]
    assert {each["part_number"] for each in with_new_model} == {"UV365-A"}
    assert 2 * len(with_new_model) == sum(each["part_number"] == "UV365-A" for each in forecasts)


def test_a_replay_reproduces_what_was_published_and_touches_nothing_live(past):
    def live():
        return [
            sorted((record.partition(), record.offset()) for record in past.records(kind))
            for kind in ("state", "journal", "alerts", "forecasts")
        ]

    before = live()
    summary, notes = replay(past, "same")
    assert summary["forecasts"]["same"] == 400
    assert summary["ltb"]["same"] >= 50
    assert not any(row["different"] or row["only_replayed"] or row["only_published"] for row in summary.values())
    assert by_id(past.read("same.forecasts")) == by_id(past.read("forecasts"))
    assert "starts from an empty state and its whole history" in notes
    assert live() == before


def test_a_stretch_by_time_or_by_offset_starts_from_the_state_of_that_moment(past):
    by_time, _ = replay(past, "late", "--from", past.middle.isoformat())
    assert (by_time["forecasts"]["replayed"], by_time["forecasts"]["same"]) == (200, 200)
    by_offset, _ = replay(past, "some", "--from", "30", "--until", "0:40,1:45")
    assert (by_offset["forecasts"]["replayed"], by_offset["forecasts"]["same"]) == (25, 25)
    assert by_offset["forecasts"]["only_published"] == by_time["forecasts"]["only_published"] == 0


def test_another_model_shows_what_differs(past):
    forecasts = replay(past, "other", "--model", past.model)[0]["forecasts"]
    assert forecasts["different"] >= sum(each["model_version"].startswith("generic") for each in past.read("forecasts"))
    assert 0 < forecasts["mean_output_change"] <= forecasts["max_output_change"]


def test_a_paced_replay_keeps_the_spacing_of_its_input(past):
    def span(kind):
        stamps = [record.timestamp()[1] for record in past.records(kind)]
        return max(stamps) - min(stamps)

    replay(past, "paced", "--speed", "0.6", "--from", "0")
    assert span("paced.forecasts") >= span("readings")


def test_a_replay_refuses_a_prefix_in_use(past):
    done = past.command("replay", "--into", past.prefix, check=False)
    assert "exists already" in done.stderr
