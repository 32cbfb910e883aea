"""Titles, footers, several tables, and the wide layouts of labs."""

import pytest

from fadecast.errors import InputError

BOM = "MPN,Qty,Description\nA1,4,Lamp\nB2,6,Driver\n"
LONG = [("L1", 0, 1.0), ("L2", 0, 1.0), ("L1", 1000, 0.98), ("L2", 1000, 0.955), ("L1", 2000, 0.97)]


def lines(table):
    return table.frame.select("part_number", "quantity").rows()


def readings(table, output="relative_output"):
    return sorted(table.frame.select("device_id", "hours", output).rows(), key=lambda row: row[1])


@pytest.mark.parametrize(
    ("text", "skipped"),
    [
        ("Bill of materials\n\n" + BOM, [1]),
        ("Part number:,PCB-7\nQty:,100\n" + BOM, [1]),
        ("Part,,Notes\n" + BOM, [1]),
        ("```\n" + BOM + "```\n", [1, 5]),
        (BOM.replace("\nA1", "\n-,pcs,-\nA1"), [2]),
        (BOM.replace("\nB2", "\n\n,,\nB2"), []),
        (BOM.replace("\nB2", "\n# changed in rev B\nB2"), [3]),
        (BOM.replace("\nB2", "\nMPN,Qty,Description\nB2"), [3]),
        (BOM + "Total,10,\n", [4]),
        (BOM + "\nStatistics:\nComponent count:,10\n", [5]),
        (BOM + "\nPrinted on Monday\n", [5]),
        (BOM + "\nRevision,Author\nB,JK\n", [5]),
    ],
)
def test_what_is_not_data_is_skipped_and_reported(read, text, skipped):
    table = read(text, "bom")
    assert lines(table) == [("A1", 4), ("B2", 6)]
    assert [problem.row for problem in table.problems] == skipped


def test_data_that_resembles_an_aside_is_kept(read):
    text = "manufacturer,mpn,ltb\nTotal Phase,MAX 232,2020-01-02\n\nApple,Apple II,current\n,Lisa 2,\n"
    assert read(text, "parts").frame["part_number"].to_list() == ["MAX 232", "Apple II", "Lisa 2"]


def test_tables_of_different_parts_are_joined(read):
    table = read(BOM + "\nMechanical\nQty,Part No\n2,C3\n", "bom")
    assert lines(table) == [("A1", 4), ("B2", 6), ("C3", 2)]


def test_tables_that_may_count_a_part_twice_need_a_choice(read):
    text = f"Variant A\n{BOM}\nVariant B\n{BOM.replace('4', '5')}"
    with pytest.raises(InputError, match=r"2 tables, at rows 2, 7.*--table"):
        read(text, "bom")
    assert lines(read(text, "bom", table=2)) == [("A1", 5), ("B2", 6)]
    assert len(lines(read(text, "bom", table="*"))) == 4
    with pytest.raises(InputError, match="no table 3"):
        read(text, "bom", table=3)


def test_a_separator_inside_a_value_costs_the_row_and_shifts_nothing(read):
    table = read("device_id,hours,relative_output,site\na,0,1,\na,10,0,98,\na,20,0,97,North\na,30,0.96,North\n")
    assert readings(table) == [("a", 0, 1), ("a", 30, 0.96)]
    assert [(problem.row, "more cells" in problem.reason) for problem in table.problems] == [(3, True), (4, True)]


@pytest.mark.parametrize(
    "text",
    [
        "hours,L1,L2\n0,1,1\n1000,0.98,0.955\n2000,0.97,\n",
        "LM-80 run\nTime (h);L1;L2;Average;Notes\n0;100;100;100;new\n1000;98;95,5;96,75;\n2000;97;;97;L2 removed\n",
        "hours,L1 (%),L2 (%),Humidity\n0,100,100,31\n1000,98,95.5,33\n2000,97,,30\n",
        "Sample,0 h,1000 h,2000 h\nL1,100%,98%,97%\nL2,100%,95.5%,\nMean,100%,96.75%,97%\n",
    ],
)
def test_a_wide_table_gives_one_reading_a_row(read, text):
    assert readings(read(text)) == LONG


def test_wide_values_that_are_no_ratios_are_power_and_share_the_rows_stress(read):
    table = read("hours,Temp,1,2\n0,55,1.08,0.93\n500,56,1.05,oops\n")
    assert table.frame.select("device_id", "radiant_power_mw", "temperature_c").rows() == [
        ("1", 1.08, 55), ("2", 0.93, 55), ("1", 1.05, 56),
    ]  # fmt: skip
    assert [(problem.row, problem.column) for problem in table.problems if problem.dropped] == [(3, "2")]


def test_a_long_table_under_unknown_headers_is_not_taken_for_a_wide_one(read):
    text = "Nr,hours,Leistung\n1,0,1\n2,0,1\n1,9,0.9\n2,9,0.8\n"
    with pytest.raises(InputError, match="--column device_id=HEADER --column relative_output=HEADER"):
        read(text)
    table = read(text, columns={"device_id": "nr", "relative_output": "Leistung"})
    assert readings(table)[-1] == ("2", 9, 0.8)


def test_readings_that_go_on_in_a_second_table_are_joined_and_a_second_run_is_not(read):
    first = "Monday\nid,hours,output\na,0,1\n\n"
    assert readings(read(first + "Tuesday\nid,hours,output\na,24,0.9\n")) == [("a", 0, 1), ("a", 24, 0.9)]
    with pytest.raises(InputError, match="--table"):
        read(first + "At 85 C\nid,hours,output\na,0,1\n")


def test_samples_numbered_within_each_group_are_not_merged(read):
    text = "Temp,Sample,hours,output\n55,1,0,1\n55,1,9,0.9\n85,1,0,1\n85,1,9,0.8\n"
    with pytest.raises(InputError, match=r"--column device_id='Temp\+Sample'"):
        read(text)
    frame = read(text, columns={"device_id": "Temp+Sample"}).frame
    assert frame.select("device_id", "temperature_c").unique(maintain_order=True).rows() == [("55/1", 55), ("85/1", 85)]
    assert set(read(text, columns={"device_id": "Sample"}).frame["device_id"]) == {"1"}


def test_a_file_of_one_device_lends_it_its_name(read):
    assert readings(read("hours,output\n0,1\n100,0.9\n")) == [("data", 0, 1), ("data", 100, 0.9)]
