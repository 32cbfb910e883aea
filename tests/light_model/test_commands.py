import io

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from fadecast.api.light_evaluate import evaluate_light
from fadecast.api.light_train import train_light
from fadecast.api.model_files import load_model
from fadecast.cli.light_model import app
from fadecast.errors import InputError
from fadecast.models.light.model import builtin_model
from fadecast.models.light.simulator import simulate_fleet


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def history(tmp_path):
    path = tmp_path / "history.csv"
    path.write_text(run("simulate", "--devices", 8, "--periods", 10).stdout)
    return path


def test_train_writes_a_model_that_repeats_and_row_order_do_not_change(history, tmp_path):
    result = run("train", history, "--out", tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    assert (model.devices, model.measurements, model.generic) == (8, 80, False)
    assert model.version in result.stderr
    frame = pl.read_csv(history)
    assert train_light(pl.concat([frame, frame]).sample(fraction=1, shuffle=True, seed=0)) == model


def test_train_never_overwrites_the_history(history):
    before = history.read_bytes()
    with pytest.raises(InputError, match="not a model"):
        run("train", history, "--out", history)
    assert history.read_bytes() == before


def test_unknown_part_number_names_the_known_ones(history):
    with pytest.raises(InputError, match="UV275-B, UV365-A"):
        train_light(history, part_number="UV1")


def test_file_that_is_no_model_is_named(history):
    with pytest.raises(InputError, match=r"history\.csv is not a light model"):
        load_model(history)
    with pytest.raises(InputError, match="cannot read the model"):
        load_model(history.parent / "absent.json")


def test_evaluate_prints_tables_and_rows(history):
    assert "last_value" in run("evaluate", history, "--generic").stdout
    rows = pl.read_ndjson(io.StringIO(run("evaluate", history, "--generic", "--format", "jsonl").stdout))
    assert rows.filter(measure="mean_error", method="default", at="1")["cases"].to_list() == [8 * 7]


def test_evaluation_of_a_straight_fall_has_the_worked_values():
    hours = 200.0 * np.arange(21)
    frame = pl.DataFrame({"device_id": "a", "hours": hours, "relative_output": 1 - hours * 0.9e-4})
    found = {row[:3]: row[3:] for row in evaluate_light(frame, model=builtin_model()).rows()}
    assert found["mean_error", "last_value", "2"] == (0.036, 17)
    assert found["life_withheld", "default", "75%"] == (0, 1)
    assert found["life_within_20_percent", "tm21", "75%"] == (1, 1)


def test_forward_scores_show_a_late_collapse_that_scores_on_other_devices_hide():
    hours = np.tile(250.0 * np.arange(21), 9)
    output = 1 - 0.05 * hours / 5_000 - 0.4 * (np.maximum(hours - 3_000, 0) / 2_000) ** 2
    noise = np.random.default_rng(0).normal(0, 0.002, len(hours)) * (hours > 0)
    frame = pl.DataFrame(
        {"device_id": np.repeat([*"abcdefghi"], 21), "hours": hours, "relative_output": output + noise}
    )
    found = {row[:3]: row[3:] for row in evaluate_light(frame).rows()}
    assert found["coverage_90", "default", "1-6"][0] > 0.8
    coverage, cases = found["forward_coverage_90", "default", "50%"]
    assert coverage < 0.5
    assert cases == 9 * 10
    assert found["forward_ended_before_p10", "default", "50%"] == (1, 9)
    assert found["forward_mean_error", "last_value", "50%"][0] == pytest.approx(0.141, abs=0.003)


def test_simulated_fleet_is_seeded_and_its_truth_matches_its_readings():
    fleet = simulate_fleet(50, 120, seed=3, drop_share=0.5, noise=0)
    frame = pl.DataFrame(fleet.readings)
    assert frame.equals(pl.DataFrame(simulate_fleet(50, 120, seed=3, drop_share=0.5, noise=0).readings))
    assert frame["time"].is_sorted()
    output, hours = (frame[name].to_numpy().reshape(120, 50).T for name in ("relative_output", "hours"))
    clear = output != 0.7  # readings are rounded
    np.testing.assert_array_equal((hours > fleet.life_hours()[:, None])[clear], (output < 0.7)[clear])
    falls = output[:, 1:] / output[:, :-1]
    dropped = ~np.isnan(fleet.drop_hours)
    assert 15 < dropped.sum() < 35
    np.testing.assert_array_equal(hours[np.arange(50), falls.argmin(axis=1) + 1][dropped], fleet.drop_hours[dropped])
