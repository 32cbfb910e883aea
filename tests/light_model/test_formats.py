"""stored/model-1.json is what release 0.1 trained on a simulated fleet. The figures here are that release's own."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from fadecast.errors import InputError
from fadecast.models.light import formats, life, wear
from fadecast.models.light.model import LightModel, builtin_model

FIRST = (Path(__file__).parent / "stored" / "model-1.json").read_bytes()
FIRST_STATE_SIZE = 34


def worn(p):
    s = np.empty(wear.STATE_SIZE)
    wear.start(p, s)
    for index, output in enumerate([1, 0.981, 0.969, 0.955, 0.948, 0.931, 0.927, 0.86, 0.851, 0.844]):
        wear.observe(p, s, 336.0 * index, output, 48.0, 380.0)
    return s


def test_format_1_model_keeps_its_version_also_when_written_again():
    model = LightModel.from_json(FIRST)
    assert json.loads(model.to_json())["format"] == formats.NEWEST
    assert model.version == LightModel.from_json(model.to_json()).version == "f041bb59"
    assert LightModel.from_json(FIRST.replace(b'"format":1,', b'"format":1.0,')) == model
    assert model.changed(learned=True).version.startswith("learned-")


def test_format_1_model_forecasts_as_it_did():
    p = LightModel.from_json(FIRST).packed
    s = worn(p)
    found = (
        *wear.predict(p, s, 6000.0, 60.0, math.nan),
        *life.remaining_life(p, s, 0.7),
        life.trusted_span(p, s, 0.05),
        wear.surprise(p, s, 3200.0, 0.8, math.nan, math.nan),
    )
    band, remaining = (0.7443450527, 0.7061029724, 0.7859606874), (4636.662813, 6461.985913, 12853.35088, 0)
    assert found == pytest.approx((*band, *remaining, 3528, -6.522438902), rel=1e-9)
    assert not s[FIRST_STATE_SIZE:].any()  # so a stored state may be padded with zeros


def test_device_of_a_format_1_model_carries_over_to_the_built_in_one():
    old, new = LightModel.from_json(FIRST).packed, builtin_model().packed
    s = worn(old)
    before = wear.predict(old, s, 3700.0, math.nan, math.nan)
    wear.carry_over(old, new, s)
    mid, low, high = wear.predict(new, s, 3700.0, math.nan, math.nan)
    assert mid == pytest.approx(before[0], abs=0.003)
    assert 0.5 < (high - low) / (before[2] - before[1]) < 3


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (json.dumps(json.loads(FIRST) | {"format": formats.NEWEST + 1}), "Upgrade fadecast"),
        (json.dumps(json.loads(FIRST) | {"format": "1"}), "not a whole number"),
        (json.dumps(json.loads(FIRST) | {"wear": 3}), "wear"),
        ("[]", "not a JSON object"),
        ("", "not JSON"),
        ("[" * 10_000, "not JSON"),
    ],
    ids=range(6),
)
def test_file_that_cannot_be_read_names_the_cause(text, words):
    with pytest.raises(InputError, match=words):
        LightModel.from_json(text.encode())
