"""One table, saved in every format and dialect, reads the same."""

import csv
import io
import json
from datetime import UTC, date, datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fadecast import limits
from fadecast.errors import InputError
from fadecast.tables import read_table

HEADER = ["device_id", "hours", "relative_output", "time"]
ROWS = [
    ("007", 0.0, 1.0, datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)),
    ("007", 1680.5, 1.002, datetime(2024, 3, 14, 15, 0, 0, tzinfo=UTC)),
    ("b é", 3360.0, 0.95, None),
]
FRAME = pl.DataFrame(ROWS, HEADER, orient="row")
CLEAN = (
    "device_id,hours,relative_output,time\n"
    "007,0,1,2024-01-02T03:04:05Z\n007,1680.5,1.002,2024-03-14T15:00:00Z\nb é,3360,0.95,\n"
)
GERMAN = (
    "Device ID;Hours;Relative Output;Time\n"
    "007;0;1;02.01.2024 03:04:05\n007;1.680,5;1,002;14.03.2024 15:00\nb é;3.360;0,95;"
)


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yy", "remove_timezone": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return buffer.getvalue()


def parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


SAVED = {
    "clean": CLEAN,
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "stated separator": "sep=^\n" + CLEAN.replace(",", "^"),
    "last separator": CLEAN.replace("\n", ",\n"),
    "spaces before quotes": CLEAN.replace(",1.002", ', "1.002"'),
    "accents apart": CLEAN.replace("b é", "b\u00a0e\u0301"),
    "thousands": CLEAN.replace("1680.5", '"1,680.5"').replace("3360", '"3,360"'),
    "German": GERMAN,
    "American": CLEAN.replace("2024-01-02T03:04:05Z", "1/2/2024 3:04:05 AM").replace(
        "2024-03-14T15:00:00Z", "3/14/24 3:00 PM"
    ),
    "epochs": CLEAN.replace("2024-01-02T03:04:05Z", "1704164645").replace("2024-03-14T15:00:00Z", "1710428400000"),
    "two time columns": CLEAN.replace("time", "Date,Time").replace("T0", ",0").replace("T1", ",1"),
    "workbook": workbook(Notes=[["Ageing test"]], Data=[["Run 4"], [], HEADER, *ROWS]),
    "JSON Lines": FRAME.write_ndjson(),
    "JSON keys in two cases": FRAME.write_ndjson().replace("hours", "Hours", 1),
    "JSON Lines, edited": "# exported\n" + FRAME.write_ndjson().replace("\n", ",\n"),
    "Telegraf": json.dumps({"metrics": [{"name": "led", "fields": row} for row in FRAME.to_dicts()]}, default=str),
    "JSON array": json.dumps(FRAME.to_dicts(), default=str, indent=2),
    "Parquet": parquet(FRAME),
    "narrow Parquet": parquet(FRAME.cast({"relative_output": pl.Float32, "device_id": pl.Categorical})),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_the_same_however_it_is_saved(read, name):
    assert read(SAVED[name]).frame.select(HEADER).rows() == ROWS


def test_data_frames_read_the_same():
    pandas = pd.DataFrame(ROWS, columns=HEADER)
    zoned = FRAME.with_columns(pl.col("time").dt.convert_time_zone("Asia/Tokyo"))
    naive = pandas.assign(time=pandas.time.dt.tz_localize(None).dt.as_unit("s"))
    for frame in (FRAME, FRAME.lazy(), zoned, pandas, naive, pandas.set_index("device_id"), pandas.convert_dtypes()):
        assert read_table(frame, "readings").frame.select(HEADER).rows() == ROWS


def test_numeric_part_numbers_and_mixed_columns_of_a_pandas_frame_become_text():
    frame = pd.DataFrame({"MPN": [7447798720, None], "qty": [1, "2 pcs"], "support_until": [date(2030, 1, 2), None]})
    rows = read_table(frame, "bom").frame.select("part_number", "quantity", "support_until").rows()
    assert rows == [("7447798720", 1, date(2030, 1, 2)), (None, 2, None)]


def test_a_workbooks_numbers_keep_their_value_beside_typed_decimal_commas(read):
    table = read(workbook(S=[["part_number", "unit_cost"], ["A", 1.234], ["B", "12,5"], ["C", "1.200,75"]]), "supply")
    assert table.frame["unit_cost"].to_list() == [1.234, 12.5, 1200.75]


def test_a_workbooks_tiny_numbers_are_not_rounded_to_zero(read):
    table = read(workbook(S=[["mpn", "farads"], ["A", 4.7e-12], ["B", 0], ["C", "0"], ["D", None]]), "parts")
    assert table.frame["farads"].to_list() == ["4.7e-12", "0", "0", None]


def test_cells_formatted_as_percentages_are_not_divided_twice(read):
    for cells in ([1, 0.957], [100, 95.7]):
        book = workbook(S=[["id", "hours", "Output (%)"], ["a", 0, cells[0]], ["a", 9, cells[1]]])
        assert read(book).frame["relative_output"].to_list() == [1, 0.957]
    assert read(workbook(S=[["mpn", "AFR (%)"], ["A", 2]]), "supply").frame["failure_rate"].item() == 0.02
    with pytest.raises(InputError, match=r"0\.02% or 2%"):
        read(workbook(S=[["mpn", "AFR (%)"], ["A", 0.02]]), "supply")


def test_rows_are_numbered_as_the_user_sees_them(read):
    assert read(SAVED["workbook"]).frame["_row"].to_list() == [4, 5, 6]
    text = 'part_number,description\n\nA,"two\nlines"\nB,5" pipe\n'
    assert read(text, "bom").frame.select("description", "_row").rows() == [("two\nlines", 3), ('5" pipe', 5)]


def test_sheets_that_both_fit_need_a_choice(read):
    book = workbook(active=[["mpn", "size"], ["A", 1]], obsolete=[["mpn", "size"], ["B", 2]])
    with pytest.raises(InputError, match=r"'active', 'obsolete'.*--sheet"):
        read(book, "parts")
    with pytest.raises(InputError, match="no sheet 'old', only 'active', 'obsolete'"):
        read(book, "parts", sheet="old")
    assert read(book, "parts", sheet="Obsolete").frame["part_number"].to_list() == ["B"]
    both = read(book, "parts", sheet="*", columns={"status": "sheet"}).frame
    assert both.select("part_number", "status").rows() == [("A", "active"), ("B", "obsolete")]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(read, encoding):
    with pytest.raises(InputError, match=f"row .: the text is not utf-8.*--encoding {encoding}"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding).frame.select(HEADER).rows() == ROWS


def test_a_broken_json_line_costs_only_itself(read):
    first, *rest = FRAME.write_ndjson().splitlines()
    table = read("\n".join([first, '{"device_id": "x", "hou', "[" * 5000, "", *rest]))
    assert table.frame.select(HEADER).rows() == ROWS
    assert [(problem.row, problem.dropped) for problem in table.problems] == [(2, True), (3, True)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (" \n", "is empty"),
        (",,,\n,,,\n", "is empty"),
        ("\0\0", "is empty"),
        (CLEAN.replace("007,1680", '"007,1680'), "row 3: a cell opens a quote"),
        (SAVED["workbook"][:900], "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged"),
        (SAVED["Parquet"][:200], "damaged Parquet"),
        ('{\n  "device_id": "a"\n}', "one object a line"),
        ("," * limits.COLUMNS, "the limit is 20,000"),
        (CLEAN + "," * 19_000 + "\n" * 20_000, "the limit is 200,000,000 cells"),
    ],
    ids=range(10),
)
def test_an_unreadable_file_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 2 GiB"):
        read_table(tmp_path / "huge.csv", "readings")


def test_a_workbook_is_measured_unpacked(read, monkeypatch):
    book = workbook(S=[HEADER, *ROWS * 500])
    monkeypatch.setattr(limits, "FILE_BYTES", len(book))
    with pytest.raises(InputError, match="unpacked"):
        read(book)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*nothing\.csv: No such file"):
        read_table(tmp_path / "nothing.csv", "parts")


reusing_the_file = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@reusing_the_file
@given(
    st.lists(st.tuples(st.text('ab,;"\t\n| é', max_size=6), st.integers(0, 10**6)), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_writes_is_read_back(read, rows, separator, quoting):
    rows = [(f"<{name}>", quantity) for name, quantity in rows]
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerows([("mpn", "qty"), *rows])
    assert read(text.getvalue(), "bom").frame.select("part_number", "quantity").rows() == rows


@reusing_the_file
@given(
    st.sampled_from(["readings", "parts", "cases", "bom"]),
    st.lists(
        st.lists(st.sampled_from(["", "1", "0,5", "x y", "Total", "#", "1/2/20", "id", "%", '5"']), max_size=7),
        max_size=6,
    ),
)
def test_any_rows_are_used_reported_or_refused(read, kind, rows):
    text = "\n".join(map(";".join, [["id", "hours", "output", "mpn", "ltb"], *rows]))
    try:
        table = read(text, kind)
    except InputError as error:
        assert str(error).startswith("data.csv")
        return
    seen = set(table.frame["_row"])
    for problem in table.problems:
        if problem.dropped:
            last = problem.reason.partition("down to row ")[2].partition(":")[0]
            seen.update(range(problem.row, int(last or problem.row) + 1))
    assert seen >= {number for number, row in enumerate(rows, 2) if any(row)}


@pytest.mark.parametrize("error", ["#REF!", "#DIV/0!", "#N/A"])
def test_a_broken_formula_does_not_pass_for_no_stock(read, error):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["part_number", "stock"], ["A", 5], ["B"]]):
            sheet.write_row(number, 0, row)
        sheet.write_formula(2, 1, "=1/0", None, error)
    if error == "#N/A":  # a look-up that found nothing
        assert read(buffer.getvalue(), "supply").frame["stock"].to_list() == [5, None]
    else:
        assert error in read(buffer.getvalue(), "supply").frame["_problem"][1]


def test_short_dates_with_hyphens_may_have_the_year_first(read):
    text = "part_number,introduced\nA,24-01-17\nB,24-01-31\n"
    with pytest.raises(InputError, match=r"year first.*--date-order"):
        read(text, "parts")
    assert read(text, "parts", date_order="ymd").frame["introduced"][0] == date(2024, 1, 17)
    assert read(text + "C,24-01-98\n", "parts").frame["introduced"][0] == date(2017, 1, 24)


LINKS = [
    '=HYPERLINK("https://example.com/p?a=1,2","LM317 T")',
    '=hyperlink("https://example.com/"&A1; "LM317 T")',
    '="LM317 T"',
    '<a href="/p/1" target="_blank"><b>LM317</b>&nbsp;T</a>',
    "LM317 T (https://example.com/p_(1))",
    "LM317 T <https://example.com/p>",
    "[LM317 T](https://example.com/p)",
    "LM317 T#https://example.com/p#",
    "LM317 T|https://example.com/p",
]


@pytest.mark.parametrize("link", LINKS)
def test_a_link_is_the_text_that_it_shows(read, link):
    rows = [["mpn", "ltb", "Datasheet"], [link, '<a href="/pcn">2027-09-30</a>', "https://example.com/a(1)"]]
    csv.writer(text := io.StringIO()).writerows(rows)
    books = [] if link.startswith("=hyperlink") else [workbook(S=rows)]
    for content in [text.getvalue(), *books]:
        row = read(content, "parts").frame.select("part_number", "ltb_date", "Datasheet").row(0)
        assert row == ("LM317 T", date(2027, 9, 30), "https://example.com/a(1)")


def test_a_formula_that_was_never_computed_does_not_pass_for_no_notice(read):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["mpn", "A", "B"])
        sheet.write(0, 1, "ltb")
        sheet.write_formula(2, 1, "=DATE(2027,9,30)", None, "")
    table = read(buffer.getvalue(), "parts")
    assert table.frame["part_number"].to_list() == ["A"]
    assert "never computed" in table.problems[0].reason


def test_a_stray_cell_in_a_workbooks_far_corner_is_refused_before_room_is_made_for_it(read):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["mpn", "A"])
        sheet.write("XFD1048576", "x")
    with pytest.raises(InputError, match="1,048,576 rows of up to 16,384 cells"):
        read(buffer.getvalue(), "parts")


def test_a_bare_number_in_a_workbook_that_counts_from_1904_needs_its_epoch(read):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"date_1904": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["mpn", "ltb"])
        sheet.write_row(1, 0, ["A", 45198])
    with pytest.raises(InputError, match="--epoch 1904"):
        read(buffer.getvalue(), "parts")
    assert read(buffer.getvalue(), "parts", epoch="1904").frame["ltb_date"].item() == date(2027, 9, 30)


@pytest.mark.parametrize("odd_cell", ["x^2", '"a\nb"'])
def test_a_file_that_is_split_in_pieces_reads_as_a_whole(tmp_path, monkeypatch, odd_cell):
    path = tmp_path / "bom.csv"
    path.write_text(f'part_number,quantity,description\nA1,1\n\n{odd_cell},2,"b, c"\nC3,3,d,e\nD4,4,é')
    whole = read_table(path, "bom")
    monkeypatch.setattr("fadecast.tables.delimited.PIECE_LENGTH", 1)
    in_pieces = read_table(path, "bom")
    assert whole.frame["quantity"].to_list() == [1, 2, 3, 4]
    assert in_pieces.frame.equals(whole.frame)
    assert in_pieces.problems == whole.problems
