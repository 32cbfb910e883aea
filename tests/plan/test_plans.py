from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fadecast.domain.supply.plans import make_plan
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.messages.parts import LtbForecast
from fadecast.messages.supply import Supply
from fadecast.models.planner.wear import summarise_wear

TODAY, END = date(2027, 1, 1), date(2031, 1, 1)  # four years


def dated(source, *days):
    dates = tuple(TODAY + timedelta(int(day)) for day in days)
    ends = {"earliest": dates[len(dates) // 10], "ltb_date": dates[len(dates) // 2], "latest": dates[-1]}
    return LtbForecast(part_number="P", source=source, quantiles=dates, reason="", **ends)


ANNOUNCED, ENDED = dated("announced", 180), dated("ended", -30)
FLEET = summarise_wear(np.full(100, 2000), np.tile([5000, 6766, 9000], (100, 1)), np.nan)


def plan(ltb=ANNOUNCED, cohorts=None, policy=None, **supply):
    fields = {"part_number": "P", "support_until": END} | supply
    return make_plan(Supply(**fields), cohorts, ltb, TODAY, policy or PlanPolicy(rate_error=0), 12)


def test_the_quantity_is_demand_at_the_service_level_less_what_is_held_rounded_up():
    made = plan(yearly_use=100, stock=50, on_order=25, order_multiple=40, qualification_months=3)
    assert made.demand_high == stats.poisson.ppf(0.95, 400) == 433
    assert (made.status, made.shortfall, made.last_buy_quantity) == ("short", 358, 360)
    assert made.act_by == ANNOUNCED.ltb_date - timedelta(91)
    assert sum(quarter["expected"] for quarter in made.quarters) == pytest.approx(400, abs=1)


@pytest.mark.parametrize(("stock", "yearly_use"), [(0, 2), (3, 5), (75, 100), (10, 5000)])
def test_stock_runs_out_when_one_more_unit_is_asked_for_than_is_held(stock, yearly_use):
    made = plan(yearly_use=yearly_use, stock=stock)
    exact = stats.gamma(stock + 1, scale=365.25 / yearly_use)
    assert (made.runs_out - TODAY).days == pytest.approx(exact.median(), rel=0.1, abs=1)
    assert (made.runs_out_earliest - TODAY).days == pytest.approx(exact.ppf(0.05), rel=0.1, abs=4)


@given(st.floats(0, 1e7), st.integers(0, 10**6), st.integers(1, 500), st.floats(0.5, 0.999), st.booleans())
def test_buying_what_the_plan_says_covers_the_part(yearly_use, stock, multiple, level, worn):
    given = {"cohorts": FLEET if worn else None, "policy": PlanPolicy(service_level=level), "yearly_use": yearly_use}
    first = plan(stock=stock, order_multiple=multiple, **given)
    assert first.last_buy_quantity % multiple == 0
    assert plan(stock=stock, on_order=first.last_buy_quantity, **given).status == "covered"
    if first.shortfall:
        assert plan(stock=stock, on_order=first.shortfall - 1, **given).status == "short"


def test_a_final_order_under_an_uncertain_date_suffices_at_the_service_level():
    days = np.linspace(400, 1300, 20)
    made = plan(dated("forecast", *days), yearly_use=100, stock=20)
    rng = np.random.default_rng(0)
    after = rng.poisson(100 * (1461 - rng.choice(days, 50_000)) / 365.25)
    assert (after <= made.last_buy_quantity).mean() == pytest.approx(0.95, abs=0.005)
    assert made.status == "watch"
    assert made.act_by == made.ltb_earliest - timedelta(365)


def test_a_part_on_sale_until_support_ends_needs_no_last_buy():
    made = plan(dated("announced", 2000), yearly_use=100)
    assert (made.status, made.last_buy_quantity, made.act_by) == ("covered", 0, None)


def test_an_ended_part_gets_no_last_buy_and_must_be_replaced_before_stock_is_gone():
    made = plan(ENDED, yearly_use=100, stock=200, unit_cost=0.01, minor_redesign_cost=9000)
    assert (made.last_buy_quantity, made.resolution) == (None, "minor_redesign")
    assert made.ruled_out.keys() == {"last_buy", "stock"}
    assert made.act_by == made.runs_out_earliest - timedelta(365)


def test_costs_compare_to_the_end_of_support():
    costs = {"unit_cost": 10, "holding_rate": 0.1, "substitution_cost": 500, "substitute_unit_cost": 8}
    made = plan(yearly_use=100, stock=0, qualification_months=12, **costs)
    stored_unit_years = 433 * 4 - 100 * 4**2 / 2
    assert made.costs == pytest.approx({"last_buy": 4330 + stored_unit_years, "substitution": 500 + 1000 + 2400}, 0.002)
    assert made.resolution == "substitution"


def test_a_priced_redesign_does_not_beat_a_last_buy_with_no_price():
    made = plan(yearly_use=100, major_redesign_cost=1e6)
    assert made.resolution == "last_buy"
    assert "unit_cost" in made.missing


def test_wear_stands_in_place_of_a_stated_use_and_production_adds_to_it():
    worn = plan(cohorts=FLEET).demand_expected
    assert worn == pytest.approx(400, rel=0.1)
    assert plan(cohorts=FLEET, yearly_use=7).demand_expected == worn
    assert plan(cohorts=FLEET, production_use=50).demand_expected == pytest.approx(worn + 200, abs=0.2)
    assert plan(cohorts=FLEET, in_service=300).demand_expected == pytest.approx(3 * worn, abs=0.2)
    assert plan(cohorts=FLEET, hours_per_day=8).demand_expected < worn / 3
    assert plan(failure_rate=0.02, in_service=1000).demand_expected == 80


def test_sudden_failures_add_to_wear():
    worn, both = plan(cohorts=FLEET), plan(cohorts=FLEET, failure_rate=0.05)
    assert both.demand_from == ["wear", "failure_rate"]
    assert both.demand_expected == pytest.approx(worn.demand_expected + 20, abs=0.2)
    assert both.demand_high > worn.demand_high + 15


@pytest.mark.parametrize(
    ("supply", "status", "words"),
    [
        ({"stock": 5}, "unplanned", "Demand is not known"),
        ({"failure_rate": 0.1}, "unplanned", "in_service"),
        ({"yearly_use": 5, "support_until": "2150-12-31"}, "unplanned", "real end of support"),
        ({"yearly_use": 5, "support_until": "2020-01-01"}, "covered", "no more spares"),
    ],
)
def test_a_quantity_is_never_invented(supply, status, words):
    made = plan(**supply)
    assert (made.status, made.last_buy_quantity) == (status, None)
    assert words in made.reason
