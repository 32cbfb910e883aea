import numpy as np
import pytest
import xlsxwriter

from fadecast import InputError, ReadOptions, project_tm21, qualify_light, read_table

HOURS = range(0, 6_001, 1_000)
DECAYS = (1e-5, 2e-5)
EXPECTED = [(55, 350, 20, "35,667 h"), (85, 700, 12, "17,834 h")]
ABOVE = {
    "no labels": [["First", "", "Second", ""], [55, "", 85, ""], [350, "", 700, ""], [20, "", 14, ""], [0, "", 2, ""]],
    "units in the cells": [["350 mA", "", "0.7 A", ""], ["55 °C", "", "85°C", ""], [20, "", 12, ""]],
    "one title": [["Test 1: 55C, 350mA", "", "Test 2: 85C, 700mA", ""], [], [20, "", 12, ""]],
    "labels in the pairs": [["Units", 20, "Units", 12], ["If (A)", 0.35, "If (A)", 0.7], ["Tc", 55, "Tc", 85]],
}


def rows(above, scale=1, header="Flux", margin=()):
    readings = [[cell for decay in DECAYS for cell in (hours, scale * np.exp(-decay * hours))] for hours in HOURS]
    return [*above, *([*margin, *row] for row in [["Hours", header] * 2, *readings])]


@pytest.fixture
def workbook(tmp_path):
    def write(*sheets):
        with xlsxwriter.Workbook(tmp_path / "tests.xlsx") as book:
            for content in sheets:
                sheet = book.add_worksheet()
                for number, row in enumerate(content):
                    sheet.write_row(number, 0, row)
        return tmp_path / "tests.xlsx"

    return write


def claims(path, **options):
    return (
        project_tm21(path, options=ReadOptions(**options))
        .select("temperature_c", "current_ma", "units", "reported")
        .rows()
    )


@pytest.mark.parametrize("above", ABOVE)
def test_conditions_are_read_however_they_are_written(workbook, above):
    assert claims(workbook(rows(ABOVE[above]))) == EXPECTED


def test_labels_may_stand_in_a_column_of_their_own(workbook):
    above = [
        ["Number of units", 20, "", 12],
        ["Case temperature (°C)", 55, "", 85],
        ["Drive current (mA)", 350, "", 700],
    ]
    assert claims(workbook(rows(above, margin=[""]))) == EXPECTED


@pytest.mark.parametrize(("scale", "header"), [(100, "Flux"), (100, "Maintenance (%)"), (412, "Flux (lm)")])
def test_outputs_may_be_in_any_unit(workbook, scale, header):
    assert claims(workbook(rows(ABOVE["no labels"], scale, header))) == EXPECTED


def test_sheet_saved_as_csv_with_decimal_commas_reads_the_same(tmp_path):
    path = tmp_path / "tests.csv"
    path.write_text("\n".join(";".join(map(str, row)).replace(".", ",") for row in rows(ABOVE["no labels"])))
    assert claims(path) == EXPECTED


def test_column_of_remarks_is_passed_over(workbook):
    assert claims(workbook([[*row, "Remark"] for row in rows(ABOVE["no labels"])])) == EXPECTED


def test_two_means_at_the_same_conditions_stay_two_tests(workbook):
    report = claims(workbook(rows([[55, "", 55], [350, "", 350], [20, "", 12]])))
    assert [row[2:] for row in report] == [row[2:] for row in EXPECTED]


def test_each_sheet_is_a_part(workbook):
    path = workbook(rows(ABOVE["no labels"]), rows(ABOVE["no labels"]))
    assert claims(path, sheet="*") == EXPECTED * 2


@pytest.mark.parametrize(
    ("above", "cause"),
    [
        ([[350, "", 700], [55, "", 85]], "350 is no temperature"),
        ([[55, "", ""], [350, "", 700]], "column 3 has no temperature_c"),
        ([[55, "", 85], [350, "", 700], [20, "", 12], [0, "", 12]], "leave at least one unit"),
    ],
)
def test_conditions_that_cannot_be_right_are_refused(workbook, above, cause):
    with pytest.raises(InputError, match=cause):
        claims(workbook(rows(above)))


def test_size_of_a_test_repeated_on_its_single_units_is_not_multiplied(workbook):
    header = ["device_id", "hours", "relative_output", "Sample size"]
    readings = [[unit, hours, np.exp(-1e-5 * hours), 12] for unit in range(12) for hours in HOURS]
    assert project_tm21(workbook([header, *readings]))["units"].to_list() == [12]


def test_published_workbook(shared_data):
    path = shared_data / "as-published" / "lm80_workbook.xlsx"
    report = claims(path)
    assert (len(report), report[-1]) == (13, (105, 2_000, 19, "14,610 h"))
    assert read_table(path, "readings").frame["device_id"].n_unique() == 13
    (row,) = qualify_light(path, temperature_c=105, current_ma=2_000, threshold=0.9).to_dicts()
    assert row["b50_hours_low"] < 6_460 < row["b50_hours_high"]  # as measured
    assert (row["units"], row["b10_hours"]) == (380, None)
