import json
from datetime import date

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from fadecast.api.ltb import evaluate_ltb, forecast_ltb, read_catalog
from fadecast.cli.ltb import app
from fadecast.domain.catalog.policy import LtbPolicy
from fadecast.errors import InputError
from fadecast.models.ltb import backtest
from fadecast.models.ltb.contenders import fit_contenders
from fadecast.models.ltb.published.learners import GRIDS
from fadecast.models.ltb.published.model import PublishedModel
from fadecast.tables import ReadOptions
from tests.conftest import ROOT

EXAMPLE = ROOT / "examples" / "catalog.csv"
TODAY = date(2027, 1, 1)


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "1000"})
    assert result.exit_code == 0, result.stderr
    return result


def test_forecast_prints_every_part_soonest_first(tmp_path):
    command = "forecast", EXAMPLE, "--as-of", TODAY
    messages = [json.loads(line) for line in run(*command, "--format", "jsonl").stdout.splitlines()]
    assert len(messages) == 157
    assert (messages[0]["part_number"], messages[0]["ltb_date"]) == ("UV275-B", "2027-09-30")
    table = run(*command, "--report", tmp_path / "ltb.html").stdout
    assert f"like {', '.join(messages[1]['similar_parts'])}" in table
    assert (tmp_path / "ltb.html").stat().st_size


def test_a_published_method_gives_one_date_and_no_interval():
    frame = forecast_ltb(EXAMPLE, as_of=TODAY, policy=LtbPolicy(method="ads", learner="naive"))
    forecasts = frame.filter(source="forecast")
    assert forecasts["ltb_date"].count() == forecasts["earliest"].null_count() > 0
    with pytest.raises(InputError, match="--method"):
        run("forecast", EXAMPLE, "--learner", "tree")


def test_parts_that_cannot_be_forecast_get_a_reason_and_no_date():
    rows = [
        ("a", "Active", "2020-01-01", "Too little history"),
        ("b", "Active", None, "no introduction date"),
        ("c", "Obsolete", "2010-01-01", "no LTB date is given"),
        ("d", "Last Time Buy", "2010-01-01", "no date is given"),
        ("e", "Purple", "2010-01-01", "'Purple' is not known"),
    ]
    catalog = pl.DataFrame([row[:3] for row in rows], ["part_number", "status", "introduced"], orient="row")
    frame = forecast_ltb(catalog, as_of=TODAY).sort("part_number")
    assert frame["ltb_date"].count() == 0
    assert all(row[3] in reason for row, reason in zip(rows, frame["reason"], strict=True))


def test_a_leak_is_named_and_changes_no_forecast_unless_it_is_kept(rows, caplog):
    clean = pl.DataFrame(rows, infer_schema_length=None)
    leaky = clean.with_columns(Shelf=pl.when(pl.col("status") == "Active").then(pl.lit("yes")))
    expected = forecast_ltb(clean, as_of=TODAY)
    assert forecast_ltb(leaky, as_of=TODAY).equals(expected)
    assert "'shelf' is left out" in caplog.text
    assert not forecast_ltb(leaky, as_of=TODAY, policy=LtbPolicy(keep_columns=["SHELF"])).equals(expected)
    without = forecast_ltb(clean, as_of=TODAY, policy=LtbPolicy(ignore_columns=["Grade"]))
    assert without.equals(forecast_ltb(clean.drop("grade"), as_of=TODAY))


def test_evaluate_prints_each_split_with_the_baselines_and_the_importances():
    output = run("evaluate", EXAMPLE, "--as-of", TODAY, "--learner", "naive", "--cut", "2020-01-01", "--format", "csv")
    frame = pl.read_csv(output.stdout.encode())
    scores = frame.drop_nulls("mre")
    assert set(scores["split"]) == {"random", "family", "as of 2020-01-01"}
    assert set(scores["method"]) == {"survival", "training median", "Kaplan-Meier", "plain", "kmeans", "ads"}
    assert ((scores["mre_low"] <= scores["mre"]) & (scores["mre"] <= scores["rmsre"])).all()
    assert {"grade", "family"} <= set(frame["column"])


def test_no_split_shows_the_model_what_it_is_tested_on():
    parts, cut = list(read_catalog(EXAMPLE).values()), date(2018, 1, 1)
    for name, field in ("random", "part_number"), ("family", "family"):
        split = backtest.held_out(name, parts, TODAY, None, seed=0)
        assert {getattr(p, field) for p in split.training}.isdisjoint(getattr(p, field) for p in split.tested)
    split = backtest.as_of(cut, parts, TODAY, seed=0)
    assert all(part.introduced < cut and (part.ltb_date or cut) <= cut for part in split.training)
    assert split.tested
    assert not any(part.is_ending() for part in split.tested)


def test_real_catalogs_beat_the_published_method_and_kaplan_meier(shared_data):
    """The months of error of the forest with ADS, and of Kaplan–Meier, come from an independent implementation."""
    ratios = []
    for name, years, ads, kaplan_meier in (
        ("intel", (2011, 2013, 2014), 13.6, 11.7),
        ("apple", (2010, 2015, 2020), 36.5, 20.3),
    ):
        cuts = [date(year, 1, 1) for year in years]
        scores = evaluate_ltb(shared_data / "parts" / f"{name}.csv", splits=["as-of"], cuts=cuts, learners=[]).scores
        ours = scores.filter(method="survival")
        error, coverage = np.average(ours.select("mae_months", "coverage_80"), axis=0, weights=ours["parts"])
        assert error < kaplan_meier
        assert 0.7 <= coverage <= 0.9
        assert ours["dated_in_the_past"].max() == 0
        ratios.append(error / ads)
    assert np.prod(ratios) ** 0.5 <= 0.6


def test_the_forest_with_ads_reaches_the_papers_kind_of_error_under_a_random_split(shared_data, monkeypatch):
    monkeypatch.setitem(GRIDS, "forest", {"n_estimators": [10, 30]})  # the paper's grid takes far longer
    rows = pl.read_csv(shared_data / "as-published" / "cisco_parts.csv", infer_schema=False)
    names = {"affectedProduct": "part_number", "SeriesReleaseDate": "introduced", "endOfSaleDate": "ltb_date"}
    hardware = rows.filter(pl.col("affects").str.contains("HW")).select(*names, "category", "series").rename(names)
    parts = [part for part in read_catalog(hardware).values() if part.is_evidence(TODAY) and part.ltb_date]
    split = backtest.held_out("random", parts, TODAY, None, seed=0)
    assert backtest.score(PublishedModel(split.training, "ads", "forest"), split)["mre"] <= 0.025
    _, _, survival = next(fit_contenders("own", split, [], None, ()))
    assert backtest.score(survival, split)["mre"] <= 0.05


def test_a_list_of_recent_ends_is_seen_to_have_dropped_old_parts(shared_data, caplog):
    options = ReadOptions(columns={"part_number": "affectedProduct", "introduced": "SeriesReleaseDate"})
    forecast_ltb(shared_data / "as-published" / "cisco_parts.csv", as_of="2026-01-01", options=options)
    assert "dropped the parts that ended before 2021-" in caplog.text


def test_intels_export_gives_each_launched_part_a_forecast_or_a_reason(shared_data, caplog):
    path = shared_data / "as-published" / "intel_ark_2019.csv"
    columns = {"part_number": "Processor Number", "family": "Code Name", "ltb_date": "Expected Discontinuance"}
    frame = forecast_ltb(path, as_of="2019-12-01", options=ReadOptions(encoding="cp1252", columns=columns))
    launched = pl.read_csv(path, encoding="cp1252", infer_schema=False).filter(Status="Launched")
    assert set(launched["Processor Number"].drop_nulls().str.strip_chars()) <= set(frame["part_number"])
    assert frame.filter(source="forecast")["ltb_date"].count() > 1150
    assert set(frame.filter(source="withheld")["reason"]) == {"It has no introduction date."}
    assert "no part number" in caplog.text
    assert "repeated" in caplog.text


def test_a_catalog_without_dates_gets_a_reason_for_each_part(shared_data):
    options = ReadOptions(sheet="*", columns={"part_number": "Reference ZENER"})
    frame = forecast_ltb(shared_data / "as-published" / "arrow_zener.xlsx", options=options)
    assert frame.height > 1000
    assert frame["ltb_date"].count() == frame["reason"].null_count() == 0
