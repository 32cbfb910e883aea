from itertools import accumulate, pairwise

from hypothesis import given
from hypothesis import strategies as st

from fadecast.view.contents import KINDS, Contents
from fadecast.view.trace import MOST_POINTS, Trace
from tests.view.messages import forecast, ltb


def test_a_year_of_minutes_is_thinned_evenly():
    history = Trace()
    for minute in range(525_601):
        history.add(minute / 60, 1.0)
    assert len(history.hours) <= MOST_POINTS
    assert (history.hours[0], history.hours[-1]) == (0, 8760)
    assert max(later - earlier for earlier, later in pairwise(history.hours)) < 8760 / (MOST_POINTS / 4)


@given(st.randoms(use_true_random=True), st.integers(1, 1000))
def test_a_history_is_a_bounded_ordered_sample_that_ends_with_the_newest_reading(random, count):
    hours = list(accumulate(random.choice([-0.5, 0, 0.01, 1, 168]) for _ in range(count)))
    history = Trace()
    for hour in hours:
        history.add(hour, -hour)
        assert len(history.hours) <= MOST_POINTS
    assert list(history.hours) == sorted(set(history.hours) & set(hours))
    assert [-output for output in history.outputs] == list(history.hours)
    assert history.hours[-1] == hours[-1]


def test_a_replaced_device_starts_a_new_history_though_its_meter_runs_on():
    fleet = Contents()
    fleet.take([forecast("a", 100, output=0.6), forecast("a", 200, output=1, life=2), forecast("a", 300, life=2)])
    assert fleet.detail("forecasts", "a")["readings"] == {"hours": [200, 300], "outputs": [1, 0.9]}


def test_a_tombstone_removes_its_row():
    fleet = Contents()
    fleet.take([ltb("kept"), ltb("gone"), ("ltb", b"gone", None), ("ltb", None, None)])
    assert [row[0] for row in fleet.tables()["ltb"]["rows"]] == ["kept"]


def shown(fleet):
    return fleet.tables(), fleet.detail("forecasts", "a")


@given(st.sampled_from(KINDS), st.binary() | st.sampled_from([b"[]", b"{}", b'{"device_id": "a", "hours": NaN}']))
def test_a_foreign_message_is_counted_and_changes_nothing(kind, value):
    fleet = Contents()
    fleet.take([forecast("a")])
    before = shown(fleet)
    fleet.take([(kind, b"a", value)])
    assert (fleet.unreadable, shown(fleet)) == (1, before)
