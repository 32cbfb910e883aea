import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fadecast.models.light import wear
from fadecast.models.light.model import builtin_model
from fadecast.models.light.typical import life_if_cooler, life_if_dimmer, typical_output
from fadecast.view.contents import KINDS, MOST_MARKED, Contents
from tests.view.messages import alert, forecast, learned_model, ltb


def rows(fleet, kind, scores=None):
    table = fleet.overview(scores or {})["tables"][kind]
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]


def test_a_tombstone_removes_its_row():
    fleet = Contents()
    fleet.take([ltb("kept"), ltb("gone"), ("ltb", b"gone", None), ("ltb", None, None)])
    assert [row["part_number"] for row in rows(fleet, "ltb")] == ["kept"]


def shown(fleet):
    return fleet.overview({})["tables"], fleet.detail("forecasts", "a")


FOREIGN = [b"[]", b"{}", b'{"device_id": "a", "hours": NaN}', b'{"device_id": "\xff", "hours": 1}', b'{"x":' * 9000]


@given(st.sampled_from(KINDS), st.binary() | st.sampled_from(FOREIGN))
def test_a_foreign_message_is_counted_and_changes_nothing(kind, value):
    fleet = Contents()
    fleet.take([forecast("a")])
    before = shown(fleet)
    fleet.take([(kind, b"a", value)])
    assert (fleet.unreadable, shown(fleet)) == (1, before)


def test_a_device_keeps_its_last_few_alerts_until_it_is_retired():
    fleet = Contents()
    fleet.take([forecast("a"), *(alert("a", episode=number, hours=number) for number in range(100))])
    assert [each.hours for each in fleet.detail("forecasts", "a")["alerts"]] == list(range(100 - MOST_MARKED, 100))
    fleet.take([("forecasts", b"a", None), forecast("a")])
    assert not fleet.detail("forecasts", "a")["alerts"]


def test_each_part_has_the_model_of_most_of_its_devices_and_the_sum_of_their_scores():
    learned, sent = learned_model(), learned_model().changed(learned=False, devices=7)
    fleet = Contents()
    fleet.take([("learned", b"A/learned", learned.to_json()), ("models", b"B/1", sent.to_json())])
    fleet.take([("models", b"C/withdrawn", b'{"withdrawn": true}')])
    versions = {"a1": "generic-1", "a2": "learned-old", "a3": "learned-old", "b1": sent.version, "c1": "generic-1"}
    fleet.take(forecast(name, part_number=name[0].upper(), model_version=versions[name]) for name in versions)
    found = rows(fleet, "models", {"a1": (10, 9), "a2": (30, 26), "gone": (5, 0)})
    fields = "part_number", "origin", "model_version", "lives_learned_from", "scored", "covered"
    assert [tuple(row[field] for field in fields) for row in found] == [
        ("A", "learned", learned.version, 60, 40, 35),
        ("B", "yours", sent.version, 7, 0, 0),
        ("C", "generic", "generic-1", None, 0, 0),
    ]
    assert fleet.unreadable == 0


def test_what_a_model_is_said_to_have_learned_is_what_it_forecasts():
    model = learned_model()

    def forecast_at(hours, celsius=45.0, current=350.0):
        state = np.zeros(wear.STATE_SIZE)
        wear.start(model.packed, state)
        return wear.predict(model.packed, state, hours, celsius, current)[0]

    hours = np.array([100.0, 1000.0, 5000.0])
    typical = typical_output(model, hours)
    assert typical == pytest.approx([forecast_at(each) for each in hours], abs=1e-3)
    assert forecast_at(1000 * life_if_cooler(model), celsius=35.0) == pytest.approx(typical[1], abs=1e-3)
    assert forecast_at(1000 * life_if_dimmer(model), current=280.0) == pytest.approx(typical[1], abs=1e-3)
    steady = builtin_model().changed(temperature_c={"lowest": 44, "typical": 45, "highest": 46}, current_ma=None)
    assert (life_if_cooler(steady), life_if_dimmer(steady)) == (None, None)
