"""What each released format wrote must open whole, and go on as it did."""

import asyncio
import base64
import json
import lzma
from types import SimpleNamespace

import pytest

from fadecast.domain.devices.records import DEVICE, PATH
from fadecast.messages.outputs import Message
from fadecast.models.light.model import LightModel
from fadecast.streams.kafka.recovery import load, read_state
from fadecast.streams.kafka.runner import LIGHT, ROLES, SUPPLY, Runner
from fadecast.streams.state.arrays import layout_of
from fadecast.streams.state.migrations import current_format
from tests.conftest import ROOT

SAMPLES = sorted((ROOT / "tests" / "stored").glob("*.json.xz"))


@pytest.fixture(params=SAMPLES, ids=lambda path: path.name)
def sample(request):
    return json.loads(lzma.decompress(request.param.read_bytes()))


def restored(sample, role):
    async def records():
        pairs = sample[role.state].items()
        yield [
            SimpleNamespace(topic=role.state, key=key.encode(), value=base64.b64decode(value)) for key, value in pairs
        ]

    async def restore():
        await load(machine := Runner(role, 0, 1), await read_state(role, records()))
        return machine.processor

    return asyncio.run(restore())


def pieces_of(sample, role):
    return {
        key.split("/", 2)[2]: base64.b64decode(value) for key, value in sample[role.state].items() if "/piece/" in key
    }


def test_todays_format_has_a_sample_with_todays_records():
    """A changed record needs a new format, or a new sample if this format has not been released."""
    sample = json.loads(lzma.decompress((ROOT / "tests" / "stored" / f"v{current_format()}.json.xz").read_bytes()))
    for name, dtype in [("devices/0", DEVICE), ("paths/0", PATH)]:
        assert json.loads(pieces_of(sample, LIGHT)[name].partition(b"\n")[0])["layout"] == layout_of(dtype)
    assert all(pieces_of(sample, role) for role in ROLES)


def test_every_stored_piece_is_written_again_by_a_whole_checkpoint(sample):
    for role in (role for role in ROLES if role.state in sample):
        written = {name for name, value in restored(sample, role).checkpoint(True) if value is not None}
        assert written >= pieces_of(sample, role).keys()


def test_a_stored_model_opens_with_its_version(sample):
    assert LightModel.from_json(sample["model"].encode()).version in {
        each["model_version"] for each in sample["forecasts"]
    }


def test_stored_devices_go_on_with_their_histories(sample):
    outputs = restored(sample, LIGHT).process("readings", [Message(None, text.encode()) for text in sample["readings"]])
    forecasts = [json.loads(value) for _, value in outputs.messages["forecasts"]]
    assert [(each["id"], each["model_version"]) for each in forecasts] == [
        (each["id"], each["model_version"]) for each in sample["forecasts"]
    ]
    for now, then in zip(forecasts, sample["forecasts"], strict=True):
        assert now["forecast"][0] == pytest.approx(then["forecast"][0], abs=0.002)


def test_the_stored_catalog_cases_and_plans_open_whole(sample):
    processor = restored(sample, SUPPLY)
    while job := processor.job():
        outputs = processor.finish(job())
        assert not [key for messages in outputs.messages.values() for key, value in messages if value is None]
    gauges = processor.gauges()

    def count(kind, field):
        return len({each[field] for each in sample["published"][kind]})

    def total(name):
        return sum(value for (metric, _), value in gauges.items() if metric == name)

    assert total("parts") == count("ltb", "part_number") > 50
    assert total("cases") >= count("resolutions", "case_id") > 0
    assert gauges["cases", "decided"] > 0
    last = {plan["part_number"]: plan["status"] for plan in sample["published"]["plans"]}
    assert total("parts_short") == list(last.values()).count("short") > 0
