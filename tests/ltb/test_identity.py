"""Makers, other names and several sources on the `parts` topic."""

import json
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fadecast.api.ltb import load_catalog
from fadecast.domain.catalog.brief import LtbBrief
from fadecast.messages.outputs import Message
from fadecast.tables.parts import read_parts

ALDER = {"part_number": "REG117", "manufacturer": "Alder", "ltb_date": "2027-06-30"}
CORVO = {"part_number": "REG117", "manufacturer": "Corvo", "status": "Active"}


@pytest.fixture
def empty(new_catalog):
    catalog = new_catalog()
    catalog.settle()
    return catalog


def live(catalog):
    return {key: message for key, message in catalog.published.items() if message}


def states(catalog, kind):
    return [alert["state"] for alert in catalog.alerts if alert["kind"] == kind]


def test_the_key_names_the_maker_only_while_two_share_the_number(empty):
    empty.send(ALDER)
    alone = live(empty)
    empty.send(CORVO, CORVO | {"manufacturer": "CORVO Inc."})
    empty.restart()
    assert live(empty).keys() == {"REG117@Alder", "REG117@Corvo"}
    assert live(empty)["REG117@Alder"] == alone["REG117"]
    assert empty.episodes("REG117", "ltb_announced")[-1] == ("ltb_announced:REG117@Alder:1", "raised")
    empty.send("REG117@Corvo")
    assert live(empty) == alone
    assert empty.processor.gauges()["alerts_open", "ltb_announced"] == 1


def test_a_tombstone_removes_the_maker_that_it_names_or_else_all(empty):
    empty.send(ALDER, CORVO)
    key = json.dumps({"part_number": "REG117", "Manufacturer": "Alder"}).encode()
    empty.take(empty.processor.process("parts", [Message(key, None)]))
    assert [message["manufacturer"] for message in live(empty).values()] == ["Corvo"]
    empty.send(ALDER, "REG117")
    assert not live(empty)
    assert not empty.processor.catalog.namesakes


def test_a_database_row_whose_maker_is_corrected_stays_one_part(empty):
    empty.send(CORVO, {"op": "u", "source": {}, "before": CORVO, "after": CORVO | {"manufacturer": "Alder"}})
    assert {key: message["manufacturer"] for key, message in live(empty).items()} == {"REG117": "Alder"}


def test_a_message_for_either_maker_is_rejected_and_one_under_its_key_is_taken(empty):
    empty.send(ALDER, CORVO)
    (rejection,) = empty.send({"part_number": "REG117", "status": "Obsolete"}).rejections
    assert rejection.reason == "conflict"
    empty.take(empty.processor.process("parts", [Message(b"REG117@Corvo", b'{"status": "NRND"}')]))
    assert [message["status"] for message in live(empty).values()] == [None, "NRND"]


def test_other_names_outlive_a_restart_and_follow_changes(empty):
    empty.send({"part_number": "A", "status": "Active", "OPN": "A-TR"}, {"part_number": "OLD", "same_as": "A"})
    empty.restart()
    catalog = empty.processor.catalog
    assert catalog.find("OLD").key == catalog.find("a-tr").key == "A"
    assert live(empty).keys() == {"A"}
    catalog.take_changed()
    empty.send({"part_number": "A", "ordering_codes": []})
    assert catalog.take_changed()
    assert catalog.find("a-tr").key is None
    assert empty.send({"part_number": "A", "same_as": "OLD"}).rejections[0].reason == "conflict"


@pytest.mark.parametrize("status", ["Last Time Buy", "End of Life"])
def test_a_last_buy_with_no_date_is_urgent_until_it_gets_a_far_one(empty, status):
    empty.send({"part_number": "A", "status": status})
    assert empty.processor.catalog.at_risk("A")
    empty.send({"part_number": "A", "ltb_date": "2031-01-01"})
    assert not empty.processor.catalog.at_risk("A")
    assert states(empty, "ltb_within_lead_time") == ["raised", "cleared"]
    assert states(empty, "ltb_announced") == ["raised"]


def test_an_end_with_no_notice_is_news_only_for_a_part_that_was_on_sale(empty):
    empty.send({"part_number": "A", "status": "Active"}, {"part_number": "LONG-GONE", "status": "Obsolete"})
    empty.restart()
    empty.send({"part_number": "A", "status": "Obsolete"})
    empty.settle(datetime(2027, 3, 1, tzinfo=UTC))
    assert states(empty, "ltb_announced") == ["raised"]
    empty.settle(datetime(2027, 5, 1, tzinfo=UTC))
    assert states(empty, "ltb_announced") == ["raised", "cleared"]


COLUMNS = {
    "part_number": st.sampled_from(["A1", "a1", "B1", "C1"]),
    "manufacturer": st.sampled_from([None, "Alder", "Alder Inc", "Corvo"]),
    "status": st.sampled_from([None, "Active", "NRND", "EOL", "Notice withdrawn", "Discontinued at Digi-Key"]),
    "ltb_date": st.sampled_from([None, None, "2027-06-30"]),
    "snapshot_date": st.sampled_from([None, "2025-01-01", "2026-01-01"]),
    "same_as": st.sampled_from([None, None, None, "A1", "B1", "A1@Corvo"]),
    "OPN": st.sampled_from([None, "X1", "B1"]),
}


@settings(max_examples=25)
@given(files=st.lists(st.lists(st.fixed_dictionaries(COLUMNS), min_size=1, max_size=5), min_size=1, max_size=4))
def test_files_laid_over_each_other_equal_the_same_files_sent_in_turn(new_catalog, files):
    frames = [pl.DataFrame(rows, dict.fromkeys(COLUMNS, pl.String)) for rows in files]
    daemon = new_catalog()
    daemon.settle()
    for frame in frames:
        daemon.take(daemon.processor.process("parts", [Message(*pair) for pair in read_parts(frame).messages()]))
        daemon.processor.catalog.find("X1")
    daemon.settle()
    by_file = load_catalog(frames, as_of="2027-01-01")
    assert daemon.processor.catalog.parts == by_file.parts
    assert live(daemon) == {key: one.model_dump(mode="json") for key, one in by_file.forecasts().items()}
    for number in "A1", "B1", "C1", "X1":
        for maker in None, "Alder", "Corvo":
            found = daemon.processor.catalog.find(number, maker)
            brief = found.forecast and LtbBrief(*(getattr(found.forecast, name) for name in LtbBrief._fields))
            assert found._replace(forecast=brief) == by_file.find(number, maker)
