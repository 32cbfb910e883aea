"""What `tail` prints of records, of which any program may have written some."""

import json
from types import SimpleNamespace

import pytest

from fadecast.cli.records import as_line, as_object, print_records, summarise


def record(value):
    return SimpleNamespace(key=b"k", value=value, headers=())


@pytest.mark.parametrize(
    "value",
    [
        b'{"id": "a", "hours": 1.50}',
        b'{\r\n "id": "a"\n}',
        '{"id": "é"}'.encode(),
        b'{"id": "\xff"}',
        b'{"id": "\\ud800"}',
        b'{"hours": NaN}',
        b'{"id": "a"} {}',
        b'{"a":' * 5000,
        b"[1]",
        b"",
        None,
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_any_record_becomes_one_line_of_json(value):
    line = as_line("forecasts", record(value))
    assert len(line.splitlines()) == 1
    assert json.loads(line) == as_object("forecasts", record(value))
    assert summarise("forecasts", record(value)).isprintable()


def test_a_short_line_and_a_table_have_the_main_fields_in_their_order(capsys):
    records = [record(b'{"health": "healthy", "life": 77, "device_id": "a\\u001b", "hours": null}'), record(None)]
    assert [summarise("forecasts", each) for each in records] == [
        "forecasts   device_id=a\\x1b  health=healthy",
        "forecasts   device_id=k  note=withdrawn",
    ]
    print_records("forecasts", records, "table")
    shown = capsys.readouterr().out
    assert "healthy" in shown
    assert "77" not in shown
    assert shown.splitlines()[-1].split()[::2] == ["k", "withdrawn"]
