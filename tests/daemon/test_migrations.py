"""What later releases will do to today's state, tried with made-up changes."""

import copy
import json

import numpy as np
import pytest

from fadecast.domain.devices.records import DEVICE, READING
from fadecast.streams.state import arrays, migrations, stored
from fadecast.streams.state.migrations import Migration, current_format
from tests.light_stream.streams import Stream, wearing


def rewritten(piece, dtype):
    """A piece of devices, as a release with this smaller record would have stored it."""
    head = arrays.head_of(piece)
    devices, earlier = arrays.unpacked(head, piece, 1, np.zeros((), DEVICE))[0], np.zeros(1, dtype)

    def copy(source, target):
        for name in set(target.dtype.names) & set(source.dtype.names):
            if target[name].dtype.names:
                copy(source[name], target[name])
            else:
                target[name] = source[name][tuple(map(slice, target[name].shape))]

    copy(devices, earlier)
    return arrays.packed(head, earlier)


def without(dtype, dropped=(), shortened=(), added=()):
    fields = []
    for name in dtype.names:
        kind, shape = dtype[name].base, dtype[name].shape
        if name not in dropped:
            kind = without(READING, dropped, shortened) if kind == READING else kind
            fields.append((name, kind, (shape[0] - 1,) if name in shortened else shape))
    return np.dtype([*fields, *added])


@pytest.mark.parametrize(
    "earlier",
    [
        without(DEVICE, shortened=["episodes", "toward_clearing"]),
        without(DEVICE, dropped=["current_ma", "scatter"], shortened=["labels"]),
        without(DEVICE, shortened=["filter_before_ring"]),
    ],
    ids=["an alert kind", "reading fields", "a filter number"],
)
def test_what_a_release_adds_at_the_end_of_a_device_needs_no_code(earlier):
    stream = Stream(wearing(10, rate=0.05))
    stream.pieces["devices/0"] = rewritten(stream.state()["devices/0"], earlier)
    stream.restart()
    stream.send(wearing(1, first=10, rate=0.05))
    assert stream.outputs.messages == Stream(wearing(11, rate=0.05)).outputs.messages


def test_a_stored_field_that_has_no_place_is_never_dropped_in_silence():
    stream = Stream(wearing(10))
    stream.pieces["devices/0"] = rewritten(stream.state()["devices/0"], without(DEVICE, added=[("colour", "u1")]))
    with pytest.raises(ValueError, match="'colour'"):
        stream.restart()


class RenamesASetting(Migration):
    def settings(self, role, policy):
        return {"end_of_life" if name == "threshold" else name: value for name, value in policy.items()}

    def record(self, role, name, value):
        yield name.replace("piece/demand", "piece/wear"), value


@pytest.fixture
def later_release(monkeypatch):
    monkeypatch.setattr(migrations, "MIGRATIONS", [*migrations.MIGRATIONS, RenamesASetting()])


def test_format_1_goes_through_the_whole_chain(later_release):
    reader = stored.StateReader("light")
    reader.add(b"v1/position", b'{"steps": 3}')
    reader.add(b"v1/checkpoint", json.dumps({"steps": 2, "config": {"policy": '{"threshold": 0.8}'}}).encode())
    reader.add(b"v1/piece/demand/0", b"[]")
    state = reader.state()
    assert (state.position.steps, state.checkpoint.steps) == (3, 2)
    assert json.loads(state.config["policy"]) == {"end_of_life": 0.8, "refresh_hours": 0}
    assert list(state.pieces) == [("wear/0", b"[]")]
    assert sorted(state.outdated_keys) == [b"v1/checkpoint", b"v1/piece/demand/0", b"v1/position"]


def test_a_journal_step_is_migrated_from_the_format_that_wrote_it(later_release):
    step = {"number": 1, "offsets": {}, "event": "configure", "name": "policy", "value": '{"threshold": 0.8}'}
    migrated = {"end_of_life": 0.8, "refresh_hours": 0}
    for written, policy in [({}, migrated), ({"format": current_format()}, {"threshold": 0.8})]:
        assert json.loads(stored.read_step("light", json.dumps(step | written).encode()).value) == policy
    with pytest.raises(ValueError, match="a newer fadecast"):
        stored.read_step("light", json.dumps(step | {"format": current_format() + 1}).encode())


def test_records_of_an_older_format_count_for_nothing_once_a_newer_one_is_there():
    reader = stored.StateReader("light")
    for name in (stored.POSITION, stored.CHECKPOINT):
        reader.add(stored.key_of(name, 1), b'{"steps": 1, "config": {}}')
        reader.add(stored.key_of(name), b'{"steps": 2}')
    reader.add(b"v1/piece/demand/0", b"[]")
    reader.add(stored.CLAIM_KEY, b"")
    state = reader.state()
    assert (state.position.steps, list(state.pieces), state.outdated_keys) == (2, [], [])


def test_a_value_of_any_size_is_stored_in_records_that_fit_and_leaves_none_behind(monkeypatch):
    monkeypatch.setattr(stored, "RECORD_BYTES", 10)
    reader, continued = stored.StateReader("light"), {}
    for size in (35, 10, 11, 0, 50, 21, None):
        value = None if size is None else bytes(range(size))
        records = list(stored.Changes({}, [("a", value)], continued=continued).records(stored.Checkpoint()))
        assert all(len(part or b"") <= 10 for key, part in records if b"piece" in key)
        for record in [*records, (stored.key_of(stored.POSITION), b"{}")]:
            reader.add(*record)
        state = copy.deepcopy(reader).state()
        assert dict(state.pieces).get("a") == value
        continued = state.continued


def test_a_step_of_any_size_is_read_whole_or_not_at_all(monkeypatch):
    monkeypatch.setattr(stored, "RECORD_BYTES", 40)
    step = stored.Step(number=1, offsets={}, event="configure", name="policy", value="x" * 200)
    records, reader = stored.step_records(step), stored.StepReader("light")
    assert [read for record in records[1:] + records if (read := reader.add(*record))] == [step]
