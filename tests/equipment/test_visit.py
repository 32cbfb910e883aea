import numpy as np
import pytest
from scipy.special import ndtr
from typer.testing import CliRunner

from fadecast import EquipmentPolicy, forecast_units, plan_visit
from fadecast.cli.light import app
from fadecast.models.equipment import spares
from tests.equipment.support import fouled, leds, table
from tests.light_stream.streams import wearing

BY = "2026-10-15"


def alone(name, rate, weeks=25):
    return wearing(weeks, rate=rate, timed=True, device_id=name, site="south", part_number="P")


def visit(readings, by=BY, **policy):
    return plan_visit(table(readings), by=by, model="generic", equipment=EquipmentPolicy(**policy)).to_dicts()


def test_the_list_goes_by_site_and_agrees_with_the_units_outlook():
    reactor = leds([0.004, 0.03, 0.004, 0.02, 0.004, 0.004], 25, site="north", part_number="P")
    others = [*alone("gone", 0.03), *alone("due", 0.012), *alone("fine", 0.001), *alone("new", 0.01, weeks=2)]
    lines = visit(reactor + others)
    [listed] = forecast_units(table(reactor), until=BY, model="generic")["replace"].to_list()
    assert [(line["site"], line["unit_id"], line["action"], line["devices"]) for line in lines] == [
        ("north", "r1", "replace", listed),
        ("north", None, "bring", []),
        ("south", None, "replace", ["due", "gone"]),
        ("south", None, "check", ["new"]),
        ("south", None, "bring", []),
    ]
    assert lines[1]["quantity"] >= len(listed)
    assert lines[-1]["quantity"] == 2


def test_a_higher_service_level_brings_more_spares():
    readings = [each for n in range(30) for each in alone(f"d{n}", 0.006 + 0.0002 * n)]
    fewer, more = (visit(readings, service_level=level)[-1] for level in (0.6, 0.99))
    assert fewer["action"] == "bring"
    assert fewer["quantity"] < more["quantity"] <= 30


@pytest.mark.parametrize("shared", [0.0, 0.8])
def test_the_spares_are_the_quantile_that_drawing_lives_gives(shared):
    rng = np.random.default_rng(0)
    sigmas = rng.uniform(-2.5, 0, 60)
    errors = shared * rng.normal(size=(40_000, 1)) + np.sqrt(1 - shared**2) * rng.normal(size=(40_000, 60))
    risks = spares.Risks(sigmas, np.full(60, shared), ndtr(sigmas))
    drawn = np.quantile((errors < sigmas).sum(axis=1), 0.95)
    assert spares.quantity(risks, np.zeros(60, bool), 0.95) == pytest.approx(drawn, abs=1)


def test_a_fouling_unit_is_cleaned_and_gets_no_spares():
    readings = fouled(leds([0.001] * 2, 56), 0.008)
    assert [(line["unit_id"], line["action"]) for line in visit(readings, "2027-03-01")] == [("r1", "clean")]


def test_the_command_says_when_there_is_nothing_to_do(tmp_path):
    table(alone("fine", 0.001)).write_csv(tmp_path / "r.csv")
    done = CliRunner().invoke(app, ["visit", f"{tmp_path}/r.csv", "--by", "2026-07-01", "--model", "generic"])
    assert (done.exit_code, "Nothing needs" in done.stderr) == (0, True)
