from itertools import accumulate, pairwise

from hypothesis import given
from hypothesis import strategies as st

from fadecast.view.trace import MOST_POINTS, SPANS, Trace, chart_of


def test_a_year_of_hours_is_thinned_evenly():
    hours = chart_of(range(8761), [1.0] * 8761)["hours"]
    assert len(hours) <= MOST_POINTS
    assert (hours[0], hours[-1]) == (0, 8760)
    assert max(later - earlier for earlier, later in pairwise(hours)) <= 8760 / SPANS


@given(st.randoms(use_true_random=True), st.integers(1, 1000))
def test_a_trace_is_a_bounded_ordered_sample_that_ends_with_the_newest_reading(random, count):
    hours = list(accumulate(random.choice([-0.5, 0, 0.01, 1, 168]) for _ in range(count)))
    trace = Trace()
    for hour in hours:
        trace.add(hour, -hour)
        assert len(trace.hours) <= MOST_POINTS
    assert list(trace.hours) == sorted(set(trace.hours) & set(hours))
    assert [-output for output in trace.outputs] == list(trace.hours)
    assert trace.hours[-1] == hours[-1]


@given(st.randoms(use_true_random=True), st.integers(1, 3000))
def test_thinning_keeps_the_lowest_and_the_highest_reading(random, count):
    outputs = [round(random.gauss(0.9, 0.02), 4) for _ in range(count)]
    shown = chart_of(range(count), outputs)["outputs"]
    assert (min(shown), max(shown)) == (min(outputs), max(outputs))
