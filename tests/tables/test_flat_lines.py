"""The quick reader behind `tail --format csv` gives the cells of polars' own."""

import csv
import io
import json

import polars as pl
import pytest

from fadecast.cli.flat_lines import flat_frame
from fadecast.cli.output import print_table

CASES = {
    "numbers that widen": [{"n": 1, "a": [1], "p": [{"h": 1}]}, {"n": 1.5, "a": [0.25], "p": [{"h": 2.5}]}],
    "fields that come late": [{"id": "a", "costs": {"x": 1.5}}, {"key": "a", "value": None}, {"costs": {"y": 2.5}}],
    "gaps that fill": [{"a": None, "b": [], "c": {"d": None}}, {"a": True, "b": ["x", "y"], "c": {"d": "null"}}],
    "formulas": [{"=h": "=1+1", "notes": ["@a", "b"]}, {"=h": "-5", "notes": [], "o": {"t": '=é;"\n\u2028'}}],
    "mixed types": [{"a": 1, "b": [1]}, {"a": "one", "b": [2]}],
    "huge numbers": [{"a": 1, "b": [1e-7]}, {"a": 2**63, "b": [1e22]}],
    "odd names": [{'a"b': 1, "": 2, "é": [3]}, {"c\\d": {"e\n": 4}}],
    "empty objects": [{}, {"a": 1}, {"a": 2, "b": {}}],
}


@pytest.mark.parametrize("lines_a_batch", [1, 5])
@pytest.mark.parametrize("messages", CASES.values(), ids=CASES)
def test_the_cells_are_those_of_a_schema_inferred_from_all_lines(capsys, messages, lines_a_batch):
    def cells(frame):
        print_table(frame, "csv")
        return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))

    lines = [json.dumps(message).encode() + b"\n" for message in messages]
    batches = [b"".join(lines[first : first + lines_a_batch]) for first in range(0, len(lines), lines_a_batch)]
    expected = cells(pl.read_ndjson(b"".join(lines), infer_schema_length=None))
    assert len(expected) == len(messages)
    assert cells(flat_frame(batches)) == expected


def test_a_long_table_has_one_header_and_one_style_of_quotes(capsys):
    print_table(pl.DataFrame({"id": ["a"] * 5000 + ["b;=1"]}), "csv")
    assert capsys.readouterr().out.splitlines() == ['"id"', *['"a"'] * 5000, '"b;=1"']
