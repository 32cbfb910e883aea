from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.plan_costs import errors_of_part, redesign_of_product
from fadecast.domain.catalog.matching import CatalogMatch
from fadecast.domain.supply.facts import PartFacts
from fadecast.domain.supply.ledger import KeptSupply
from fadecast.domain.supply.plans import make_plans
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.domain.supply.situation import Situation
from fadecast.messages.parts import LtbForecast
from fadecast.messages.supply import Demand
from fadecast.models.planner.wear import summarise_wear

TODAY, END = date(2027, 1, 1), date(2031, 1, 1)  # four years


def dated(source, *days):
    dates = tuple(TODAY + timedelta(int(day)) for day in days)
    ends = {"earliest": dates[len(dates) // 10], "ltb_date": dates[len(dates) // 2], "latest": dates[-1]}
    stage = {"forecast": "active", "announced": "last_buy", "ended": "ended"}[source]
    return LtbForecast(part_number="P", source=source, stage=stage, quantiles=dates, reason="", **ends)


ANNOUNCED, ENDED = dated("announced", 180), dated("ended", -30)
FLEET = summarise_wear(np.full(100, 2000), np.tile([5000, 6766, 9000], (100, 1)), np.nan)


def plan(ltb=ANNOUNCED, cohorts=None, policy=None, **supply):
    facts = PartFacts("P", None, CatalogMatch("matched", None, "P", ltb))
    facts.supply = [KeptSupply(**{"part_number": "P", "support_until": END} | supply)]
    facts.demand = [Demand.of("P", 0, cohorts)] if cohorts else []
    return make_plans([(Situation(facts, TODAY, policy or PlanPolicy(rate_error=0), 12), [])])[0]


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
    # Half a year's use is called off before the LTB. The bridge of 117 covers the year of qualification.
    for_life = 10 * 433 + (383 * 3.5 - 100 * 3.5**2 / 2)
    bridged = 500 + 10 * 117 + 0.67 * 67 / 2 + 8 * (400 - 117)
    assert made.costs == pytest.approx({"last_buy": for_life, "substitution": bridged}, 0.003)
    assert (made.resolution, made.last_buy_quantity, made.lifetime_quantity) == ("substitution", 117, 433)
    assert sum(made.breakdown.values()) == pytest.approx(made.costs["substitution"], abs=0.05)
    assert made.most_sensitive_to == "prices"


def test_a_sensitivity_is_what_planning_again_would_show():
    given = {"yearly_use": 1000, "unit_cost": 10, "holding_rate": 0.2, "policy": PlanPolicy(discount_rate=0.08)}
    made = plan(dated("announced", 500), **given)
    for driver, field in ("demand", "yearly_use"), ("prices", "unit_cost"), ("holding_rate", "holding_rate"):
        again = plan(dated("announced", 500), **given | {field: 1.1 * given[field]})
        assert again.costs["last_buy"] - made.costs["last_buy"] == pytest.approx(made.sensitivity[driver], rel=0.03)


def test_an_order_is_raised_to_a_price_break_only_where_that_pays():
    given = {"yearly_use": 100, "unit_cost": 10}
    assert plan(price_breaks="500: 8; 5000: 7", **given).order_value == 500 * 8
    assert plan(price_breaks="500: 8; 5000: 7", holding_rate=0.5, **given).last_buy_quantity == 433


def test_a_lead_time_brings_the_deadline_forward_or_opens_a_gap():
    late = plan(dated("announced", 360), yearly_use=1000, stock=500, lead_time_weeks=13)
    assert (late.order_by, late.gap_months) == (late.runs_out_earliest - timedelta(91), None)
    dry = plan(yearly_use=1000, stock=0, lead_time_weeks=13, unit_cost=1, gap_cost_per_month=1000)
    assert (dry.order_by, dry.gap_months, round(dry.breakdown["gap"], -2)) == (TODAY, 3, 3000)


def test_stock_that_would_pass_its_shelf_life_does_not_cover_the_part():
    made = plan(ENDED, yearly_use=100, stock=10_000, shelf_life_months=24)
    assert (made.status, made.shortfall) == ("short", 233)


@pytest.mark.parametrize("rate", [{"failure_rate": 0.08766}, {"failure_rate_fit": 10_000}, {"mtbf_hours": 100_000}])
def test_a_failure_rate_may_be_a_fit_or_an_mtbf(rate):
    assert plan(in_service=1000, **rate).demand_expected == 350.6
    assert plan(in_service=0, production_use=100, **rate).demand_expected == pytest.approx(400 + 70.1, abs=0.1)


@pytest.mark.parametrize("seed", range(24))
def test_costs_and_quantities_agree_with_a_simulation(seed):
    assert all(abs(error) < 0.02 for error in errors_of_part(seed).values())


@pytest.mark.parametrize("seed", range(3))
def test_no_other_date_or_content_makes_a_redesign_cheaper(seed):
    assert redesign_of_product(seed, count=2)["regret"] < 0.01


def test_a_priced_redesign_does_not_beat_a_last_buy_with_no_price():
    made = plan(yearly_use=100, major_redesign_cost=1e6)
    assert made.resolution == "last_buy"
    assert "unit_cost" in made.missing


def test_wear_stands_in_place_of_a_stated_use_and_production_adds_to_it():
    worn = plan(cohorts=FLEET).demand_expected
    assert worn == pytest.approx(400, rel=0.1)
    assert plan(cohorts=FLEET, yearly_use=7).demand_expected == worn
    # The 200 new sockets serve two years on average, and wear out about 1.3 units a year from their first life on.
    assert plan(cohorts=FLEET, production_use=50).demand_expected == pytest.approx(worn + 200 + 330, rel=0.1)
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
