"""What `send` would put on a topic."""

import json

import pytest

from fadecast.cli.send import accepted_messages
from fadecast.errors import InputError
from fadecast.settings import Settings
from fadecast.tables import ReadOptions, reader


def accepted(folder, outputs):
    rows = [f"a,{hours},{output}" for hours, output in reversed(list(enumerate(outputs)))]
    (folder / "log.csv").write_text("\n".join(["device_id,hours,relative_output", *rows, ""]))
    messages, count = accepted_messages("readings", folder / "log.csv", ReadOptions(), Settings())
    return [json.loads(value)["hours"] for _, value in messages], count


def test_rejected_rows_are_left_out_of_any_chunk_and_named_by_their_row_in_the_file(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(reader, "ROWS_AT_ONCE", 3)
    assert accepted(tmp_path, [1, -5, 0.99, 0.98, 0.97, 0.96, -5]) == ([0, 2, 3, 4, 5], 5)
    assert "row 7 not sent" in caplog.text
    assert "and 1 more like it" in caplog.text


def test_nothing_is_sent_where_most_rows_would_be_rejected(tmp_path):
    with pytest.raises(InputError, match="would reject most rows"):
        accepted(tmp_path, [1, -5, -5])


@pytest.mark.parametrize("stamp", ["2026-03-04T05:06:07.250", "2026-03-04 05:06:07.250000", "2026-03-04T05:06:07.25Z"])
def test_stamps_keep_their_fractions_however_many_digits_those_have(read, stamp):
    table = read(f"device_id,hours,relative_output,time\na,0,1,{stamp}\na,1,1,2026-03-04T05:06:08.125\n")
    times = [json.loads(value)["time"] for _, value in table.messages()]
    assert times == ["2026-03-04T05:06:07.250Z", "2026-03-04T05:06:08.125Z"]
