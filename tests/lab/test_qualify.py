import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from benchmarks.lab_tests import Product, readings, true_lives
from fadecast import InputError, qualify_light
from fadecast.cli.main import app
from fadecast.models.lab.curve import Curve
from fadecast.models.lab.paths import Paths
from fadecast.models.light.simulator import simulate_protocol
from tests.conftest import need_program

PRODUCT = Product("root", (55, 85, 105), (350, 700), 12_000, 0.35, 1.5, 0.5, 0.25, 0.06, 150, early_on_clock=False)


@pytest.fixture(scope="module")
def tests():
    return readings(PRODUCT, np.random.default_rng(0))


def qualify(tests, temperature_c=45, current_ma=350, **more):
    (row,) = qualify_light(tests, temperature_c=temperature_c, current_ma=current_ma, **more).to_dicts()
    return row


def holds(row, name, truth):
    return row[f"{name}_low"] < truth < row[f"{name}_high"]


def width(row):
    return row["b50_hours_high"] / row["b50_hours_low"]


@pytest.mark.parametrize("law", ["root", "logarithmic", "knee", "deeper", "two-causes"])
def test_bounds_are_narrow_and_hold_the_true_lives(law):
    made = replace(PRODUCT, law=law)
    row = qualify(readings(made, np.random.default_rng(1)))
    b10, b50 = true_lives(made, 45, 350)
    assert holds(row, "b10_hours", b10) and holds(row, "b50_hours", b50)
    assert width(row) < 3.5


def test_acceleration_is_recovered_and_extrapolation_stated(tests):
    row = qualify(tests, 45, 175)
    assert holds(row, "activation_energy_ev", 0.35) and holds(row, "current_exponent", 1.5)
    assert row["activation_energy_ev_high"] - row["activation_energy_ev_low"] < 0.15
    assert (row["tests"], row["beyond_tests_c"], row["current_factor"], row["test_hours"]) == (6, -10, 0.5, 6_000)
    assert row["time_factor"] == pytest.approx(row["b50_hours"] / 6_000, rel=0.01)


def test_bounds_widen_with_distance_and_confidence(tests):
    assert width(qualify(tests, 55, confidence=0.6)) < width(qualify(tests, 55)) < width(qualify(tests, 25))


def test_order_of_the_rows_makes_no_difference(tests):
    assert qualify(tests.sort("hours", "device_id", descending=True)) == qualify(tests)


def test_stress_that_was_not_varied_is_assumed_and_said_to_be(tests):
    one_current = tests.filter(current_ma=350)
    same, other = qualify(one_current, current_ma=None), qualify(one_current, current_ma=175)
    assert (same["current_ma"], same["current_exponent"]) == (350, None)
    assert "Current was not varied." in same["notes"]
    assert any("is assumed" in note for note in other["notes"])
    assert width(other) > 2 * width(same)


def test_units_taken_out_once_they_fail_do_not_flatter_the_rest(tests):
    failed_before = (pl.col("relative_output") < 0.7).shift(fill_value=False).cum_max().over("device_id")
    row = qualify(tests.filter(~failed_before))
    assert holds(row, "b50_hours", true_lives(PRODUCT, 45, 350)[1])


def test_stepped_stress_is_followed():
    stepped = pl.concat(pl.DataFrame(simulate_protocol(name)) for name in "BC")
    row = qualify(stepped, 45, 350)
    assert holds(row, "b50_hours", 9_000) and holds(row, "activation_energy_ev", 0.35)


def test_output_that_does_not_fall_gives_a_long_life(tests):
    row = qualify(tests.with_columns(relative_output=1.0))
    assert row["b50_hours"] is None and row["b50_hours_low"] > 20_000


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"temperature_c": None}, "Give the --temperature"),
        ({"current_ma": None}, "Give the --current"),
        ({"temperature_c": 318}, "from -60 to 250 °C"),
        ({"current_ma": float("nan")}, "the current must be"),
        ({"threshold": 70}, "the threshold must be"),
        ({"confidence": 90}, "the confidence must be"),
    ],
)
def test_impossible_request_is_refused(tests, arguments, cause):
    with pytest.raises(InputError, match=cause):
        qualify(tests, **arguments)


def test_tests_with_too_few_readings_are_refused(tests):
    with pytest.raises(InputError, match="no test has 3 readings"):
        qualify(tests.filter(pl.col("hours").is_in([0.0, 1_000.0, 2_000.0])))


def test_derivatives_match_differences():
    hours, ones = np.array([100.0, 500, 2_000]), np.ones(3)
    paths = [Paths(hours, ones[None], ones / 10, c * ones, np.array([300.0, 350, c * 5]), 1, 2_000) for c in (55, 85)]
    curve = Curve(paths)
    parameters = np.random.default_rng(0).normal(0, 0.1, curve.size)
    parameters[10] = -6
    predicted, derivatives = curve.predict(parameters)
    differences = [(curve.predict(parameters + 1e-6 * step)[0] - predicted) / 1e-6 for step in np.eye(curve.size)]
    assert derivatives == pytest.approx(np.transpose(differences), abs=1e-3)


def test_command_prints_each_part_and_draws_its_charts(tests, tmp_path):
    need_program("chromium")
    from tests.view.browser import chromium, expect

    name = "<b>UV</b></script>"
    brief = tests.filter(pl.col("hours") == 0).with_columns(
        device_id="x" + pl.col("device_id"), part_number=pl.lit("brief")
    )
    parts = pl.concat([tests.with_columns(part_number=pl.lit(name)), brief])
    parts.write_csv(tmp_path / "tests.csv")
    command = ["light", "qualify", str(tmp_path / "tests.csv"), "--temperature", "45", "--current", "350"]
    printed = CliRunner().invoke(app, [*command, "--report", str(tmp_path / "report.html")]).stdout
    assert f"{name}: L70 at 45 °C and 350 mA" in printed and "brief: no test has 3 readings" in printed
    row = json.loads(CliRunner().invoke(app, [*command, "--format", "jsonl"]).stdout.splitlines()[0])
    with chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "report.html").as_uri())
        expect(page.locator(".js-plotly-plot")).to_have_count(4)
        expect(page.locator("h2").first).to_contain_text(name)
        expect(page.locator(".facts")).to_contain_text(f"{row['b50_hours']:,.0f} h")
        page.get_by_role("link", name="brief").click()
        expect(page.locator(".callout")).to_contain_text("No test has 3 readings")
