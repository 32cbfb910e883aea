import numpy as np
import polars as pl
import pytest

from fadecast.api.resolution import evaluate_resolutions, recommend_resolutions
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.domain.supply.sample import simulate_cases
from fadecast.errors import InputError
from fadecast.models.resolution.forest import CalibratedForest
from fadecast.models.resolution.published import PcaTree, eliminate

HISTORY = pl.DataFrame(simulate_cases(200))
BUY = {"substitute_exists": "no", "safety_related": "no", "redesign_hard": "no"}
BUY |= {"stock_years": "2.5", "product_years_left": "4"}


def cases(**changes):
    return pl.DataFrame([{"case_id": name} | BUY | change for name, change in changes.items()])


@pytest.fixture(scope="module")
def answers():
    asked = cases(
        plain={},
        respelled={"substitute_exists": "FALSE"},
        passed={"ltb_date": "2026-12-31"},
        barred={"ruled_out": "last buy; stock"},
        new_word={"safety_related": "partly"},
        far_out={"stock_years": "900"},
        decided={"resolution": "Redesign majeur", "product_years_left": "20"},
    )
    return {row["case_id"]: row for row in recommend_resolutions(asked, HISTORY, as_of="2027-01-01").to_dicts()}


def test_a_familiar_case_gets_probabilities_reasons_and_like_cases(answers):
    plain = answers["plain"]
    assert (plain["resolution"], plain["unfamiliar"], plain["uncertain"]) == ("last_buy", False, False)
    assert sum(plain["probabilities"].values()) == pytest.approx(1, abs=0.003)
    assert plain["reasons"][0].startswith("product_years_left is '4'")
    assert [like["resolution"] for like in plain["similar"]].count("last_buy") >= 2
    assert answers["respelled"]["probabilities"] == plain["probabilities"]


@pytest.mark.parametrize("name", ["passed", "barred"])
def test_the_impossible_is_never_recommended(answers, name):
    assert answers[name]["resolution"] not in (None, "last_buy")
    assert answers[name]["ruled_out"]["last_buy"]
    assert answers[name]["uncertain"]


@pytest.mark.parametrize(("name", "column"), [("new_word", "safety_related"), ("far_out", "stock_years")])
def test_an_unfamiliar_case_names_what_is_new(answers, name, column):
    assert answers[name]["unfamiliar"]
    assert any(column in reason and "unlike" in reason for reason in answers[name]["reasons"])


def test_feature_names_match_however_they_are_written():
    asked = cases(plain={}).rename({"stock_years": "Stock Years", "product_years_left": "PRODUCT-YEARS-LEFT"})
    answer = recommend_resolutions(asked, HISTORY).row(0, named=True)
    assert (answer["resolution"], answer["missing"], answer["unfamiliar"]) == ("last_buy", [], False)


def test_a_decision_is_kept(answers):
    assert (answers["decided"]["state"], answers["decided"]["resolution"]) == ("decided", "major_redesign")


@pytest.mark.parametrize("history", [None, HISTORY.head(5), HISTORY.select("case_id", "resolution")])
def test_with_little_to_learn_from_the_plan_recommends_and_says_so(history):
    asked = cases(c={"yearly_use": "100", "unit_cost": "50", "holding_rate": "0.2", "substitution_cost": "900"})
    asked = asked.drop("substitute_exists")
    answer = recommend_resolutions(asked, history).row(0, named=True)
    assert (answer["source"], answer["resolution"]) == ("planner", "substitution")
    assert "feasibility and costs" in answer["reasons"][0]


ENDED = {"ltb_date": "2026-06-30"}


@pytest.mark.parametrize(
    ("facts", "resolution"),
    [
        ({"substitute_exists": "no", **ENDED}, "minor_redesign"),
        ({"Second source available": "None", "redesign_hard": "Yes", **ENDED}, "major_redesign"),
        ({"substitute_component_unavailable": "1", "substitution_cost": "5", **ENDED}, "minor_redesign"),
        ({"substitute_exists": "no", "redesign_possible": "no", **ENDED}, None),
        ({"On Hand": "10000", "Annual Usage": "100"}, "stock"),
        ({"Status": "Obsolete", "substitute_exists": "no"}, "minor_redesign"),
        ({"substitute_exists": "yes"}, "substitution"),
        ({"substitute_exists": "yes", "stock_years": "12", "product_years_left": "8"}, "stock"),
        ({"substitute_exists": "pending", "stock_years": "2", "product_years_left": "8"}, "last_buy"),
    ],
)
def test_with_no_history_a_recommendation_respects_the_cases_own_facts(facts, resolution):
    answer = recommend_resolutions(pl.DataFrame([{"case_id": "c"} | facts]), as_of="2027-01-01")
    assert answer["resolution"].item() == resolution


def test_a_history_that_never_met_the_fact_does_not_propose_a_substitute_where_there_is_none():
    history = HISTORY.drop("substitute_exists").with_columns(resolution=pl.lit("substitution"))
    assert recommend_resolutions(cases(c={}), history)["resolution"].item() == "last_buy"


@pytest.mark.parametrize("method", ["forest", "pca-tree"])
def test_a_history_of_one_part_and_one_resolution_still_answers(method):
    history = HISTORY.head(20).with_columns(part_number=pl.lit("P"), resolution=pl.lit("stock"))
    assert recommend_resolutions(cases(c={}), history, policy=PlanPolicy(method=method))["resolution"].item() == "stock"


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (cases(a={}, b={"resolution": "pray"}), r"row \d: resolution"),
        (cases(a={}, b={"stock_years": "9"}).with_columns(case_id=pl.lit("a")), "different case has the id 'a'"),
    ],
)
def test_a_faulty_row_is_named(asked, message):
    with pytest.raises(InputError, match=message):
        recommend_resolutions(asked)


def test_probabilities_are_calibrated_on_noisy_decisions():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(4600, 5))
    labels = np.where(rng.random(4600) < 0.3, rng.integers(3, size=4600), features[:, :3].argmax(axis=1))
    forest = CalibratedForest().fit(features[:600], labels[:600])
    confidence, right = forest.predict_proba(features[600:]).max(axis=1), forest.predict(features[600:]) == labels[600:]
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.04)
    for half in (confidence > np.median(confidence), confidence <= np.median(confidence)):
        assert right[half].mean() == pytest.approx(confidence[half].mean(), abs=0.06)

    # The contributions along the paths add up to each vote's departure from the vote at the roots.
    roots = np.mean([tree.tree_.value[0, :, 0] for tree in forest.forest_.trees_], axis=0)
    assert forest.contributions(features[:9]).sum(axis=2) + roots == pytest.approx(forest.forest_.predict(features[:9]))


def test_elimination_drops_the_feature_that_correlates_with_most():
    correlation = np.array([[1, 0.8, 0.1], [0.8, 1, -0.5], [0.1, -0.5, 1]])
    assert [eliminate(correlation, alpha) for alpha in (0.9, 0.15, 0.05)] == [[0, 1, 2], [0, 2], [0]]


def test_the_published_classifier_finds_the_deciding_feature_from_its_training_cases_alone():
    features = np.random.default_rng(0).integers(2, size=(400, 4)) * np.array([1.0, 1, 1, 0])
    tree = PcaTree().fit(features[:300], features[:300, 1])
    assert (tree.predict(features[300:]) == features[300:, 1]).all()
    assert tree.origin_ == pytest.approx(features[:300].mean(axis=0))
    assert tree.feature_importances_.sum() == pytest.approx(1)
    assert tree.feature_importances_[3] == 0


def test_the_evaluation_gives_spread_ranks_and_conflicts():
    twin = HISTORY.filter(resolution="last_buy").head(1)
    history = pl.concat([HISTORY.head(80), twin.with_columns(case_id=pl.lit("twin"), resolution=pl.lit("stock"))])
    found = evaluate_resolutions(history, shuffles=2, ranking=["Product years left", "stock_years"])
    scores = {row["method"]: row for row in found.scores.to_dicts()}
    assert scores["forest"]["accuracy_min"] > scores["most common"]["accuracy_max"] + 0.2
    assert found.features.row(0, named=True)["given_rank"] == 1
    assert found.agreement["spearman"][0] > 0.5
    assert found.conflicts.row(0) == (twin["case_id"].item(), "last_buy", "twin", "stock", 1.0, [])


def test_the_railway_cases_are_decided_as_their_experts_did(shared_data):
    data = pl.read_csv(shared_data / "cases" / "sncf_obsolete.csv", infer_schema=False)
    parts = sorted(data["part_number"].unique())
    folds = []
    for fold in range(5):
        held = pl.col("part_number").is_in(parts[fold::5])
        asked = data.filter(held)
        folds.append(
            recommend_resolutions(asked.drop("resolution"), data.filter(~held)).hstack(
                [asked["resolution"].alias("truth")]
            )
        )
    found = pl.concat(folds).with_columns(right=pl.col("resolution") == pl.col("truth"))
    assert found["right"].mean() >= 0.96
    assert found.group_by("truth").agg(pl.col("right").mean())["right"].mean() >= 0.91
    assert (found["unfamiliar"] | found["uncertain"]).mean() < 0.15
