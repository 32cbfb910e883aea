"""Paths, and the learner that they teach, on simulated fleets and with no Kafka."""

import json
import logging

import numpy as np
import polars as pl
import pytest
from pytest import approx

from fadecast.api.light import forecast_light
from fadecast.domain.devices import lessons, paths
from fadecast.domain.devices.records import PATH_POINTS
from fadecast.messages.outputs import Message, Outputs
from fadecast.messages.paths import LifePath
from fadecast.models.light.model import LightModel
from fadecast.streams.learner import LearnerProcessor
from tests.light_stream.streams import WEEK, Stream, reading, wearing


def product(part_number, devices=24, weeks=16, first=0, knee=None):
    """A product whose devices all follow one law closely, which no cold start can know."""
    readings = []
    for device in range(devices):
        chance = np.random.default_rng(device)
        pace, noise = chance.normal(1, 0.05), chance.normal(0, 0.001, weeks)
        for week in range(first, weeks):
            loss = 0.15 * np.log1p(week) / np.log(10) + (0.02 * max(week - knee, 0) ** 2 if knee else 0)
            output = round(1 - pace * loss + noise[week] * bool(week), 5)
            readings.append(reading(week * WEEK, output, device_id=f"{part_number}-{device}", part_number=part_number))
    return readings


def sent_paths(stream):
    return [LifePath.from_json(value) for _, value in stream.tick(0).messages["paths"]]


class Learner:
    def __init__(self, **settings):
        self.settings, self.pieces, self.outputs, self.studies = settings, {}, Outputs(), 0
        self.restart()

    def restart(self):
        if hasattr(self, "processor"):
            self.pieces.update(self.processor.checkpoint())
        self.processor = LearnerProcessor()
        for name, value in self.settings.items():
            self.processor.configure(name, value)
        for name, value in self.pieces.items():
            if value is not None:
                self.processor.restore(name, value)

    def teach(self, stream):
        self.processor.process("paths", [Message(*message) for message in stream.tick(0).messages["paths"]])
        self.study()

    def study(self):
        while job := self.processor.job():
            self.outputs.extend(self.processor.finish(job()))
            self.studies += 1

    @property
    def learned(self):
        return {key.decode(): LightModel.from_json(value) for key, value in self.outputs.messages["learned"]}

    @property
    def alerts(self):
        return [(alert["id"], alert["state"]) for alert in (json.loads(v) for _, v in self.outputs.messages["alerts"])]


@pytest.fixture(scope="module")
def taught():
    learner = Learner()
    learner.teach(Stream(product("P")))
    return learner


def test_a_path_holds_a_whole_life_thinned_with_its_start_its_end_and_its_steps():
    life = wearing(300, rate=0.001)
    life[100] |= {"event": "recalibrated"}
    for week, item in enumerate(life):
        item["temperature_c"] = 40.0 if week % 2 else 60.0
    [path] = sent_paths(Stream(life))
    ages, temperatures, _, outputs, steps = path.points.T
    assert len(ages) == PATH_POINTS
    assert ages[0] == 0 and ages[1] <= 2 * WEEK
    assert ages[-12:].tolist() == [week * WEEK for week in range(288, 300)]
    assert np.diff(ages).max() < 30 * WEEK
    assert outputs.tolist() == approx([life[round(age / WEEK)]["relative_output"] for age in ages])
    assert ages[steps > 0].tolist() == [ages[ages >= 100 * WEEK][0]]
    assert np.average(temperatures[1:], weights=np.diff(ages)) == approx(50, abs=0.2)


def test_dense_readings_give_a_point_a_period_and_are_sent_once_it_is_complete():
    hourly = [reading(hour, 1 - hour / 50_000) for hour in range(900)]
    stream = Stream(hourly[:880])
    [path] = sent_paths(stream)
    assert np.diff(path.points[:, 0]).tolist() == approx([WEEK] * 4)
    stream.send(hourly[880:])
    assert not sent_paths(stream)


def test_each_life_has_its_own_path_and_a_restart_loses_none():
    stream = Stream(
        wearing(20) + [item | {"event": None if item["hours"] else "replaced"} for item in wearing(5, seed=1)]
    )
    stream.restart()
    assert [(path.life, len(path.points)) for path in sent_paths(stream)] == [(1, 20), (2, 5)]
    stream.restart()
    assert not sent_paths(stream)


def test_a_partition_follows_every_life_of_a_small_part_and_few_of_a_large_one():
    def fleet(part, count):
        return [
            reading(w * WEEK, 1 - w / 99, device_id=f"{part}{n}", part_number=part)
            for n in range(count)
            for w in range(3)
        ]

    followed = [path.part_number for path in sent_paths(Stream(fleet("large", 20_000) + fleet("small", 50)))]
    assert followed.count("small") == 50
    assert followed.count("large") == approx(paths.ALL_FOLLOWED_UP_TO * (1 + np.log(20_000 / 64)), rel=0.15)


def test_a_few_old_devices_are_not_drowned_by_many_new_ones():
    def lives(name, count, age):
        return [LifePath(f"{name}{n}", 1, "P", np.array([[age, 0, 0, 1, 0]])) for n in range(count)]

    fleet = lives("pilot", 100, 20_000) + lives("rollout", 10_000, 1000)
    sample = lessons.sample_of(fleet)
    assert (len(sample), sum(path.age > 1000 for path in sample)) == (lessons.MOST_LIVES, 100)
    assert [path.key for path in lessons.sample_of(fleet[::-1])] == [path.key for path in sample]


def test_the_learner_arrives_at_the_model_that_the_file_command_learns(taught, caplog):
    with caplog.at_level(logging.INFO, "fadecast"):
        versions = forecast_light(pl.DataFrame(product("P")))["model_version"].unique().to_list()
    assert versions == [taught.learned["P/learned"].version]
    assert versions[0].startswith("learned-") and f"Learned model {versions[0]}" in caplog.text
    assert forecast_light(pl.DataFrame(product("P")), model="generic")["model_version"][0].startswith("generic-")


def test_a_learned_model_serves_its_own_part_alone_and_yields_to_the_users(taught, other_model):
    model, stream = taught.learned["P/learned"], Stream()

    def versions(week):
        outputs = stream.send(reading(week * WEEK, 1 - week / 99, device_id=part, part_number=part) for part in "PQ")
        return [json.loads(value)["model_version"] for _, value in outputs.messages["forecasts"]]

    stream.configure("learned/P", model.to_json())
    learned, other = versions(0)
    assert learned == model.version and other.startswith("generic-")
    stream.configure("model/", other_model.to_json())
    assert versions(1) == [other_model.version] * 2


def test_a_part_is_studied_again_only_when_its_paths_have_grown_even_after_a_restart():
    learner, stream = Learner(), Stream(product("P", devices=3, weeks=20))
    learner.teach(stream)
    learner.restart()
    stream.send(product("P", devices=3, weeks=21, first=20))
    learner.teach(stream)
    assert learner.studies == 1
    stream.send(product("P", devices=3, weeks=24, first=21))
    learner.teach(stream)
    assert learner.studies == 2


def test_with_learning_off_nothing_is_learned():
    learner = Learner(learning=b"off")
    learner.teach(Stream(product("P")))
    assert not learner.studies


def test_a_model_that_the_user_sent_stays_with_one_alert_when_the_fleet_has_left_it(taught):
    sent = LightModel.model_validate(taught.learned["P/learned"].model_dump() | {"learned": False})
    learner, stream = Learner(**{"model/P": sent.to_json()}), Stream(product("P", weeks=8))
    learner.teach(stream)
    assert (learner.studies, learner.alerts) == (1, [])

    for first, weeks in [(8, 12), (12, 14)]:
        stream.send(product("P", weeks=weeks, first=first, knee=8))
        learner.restart()
        learner.teach(stream)
    assert (learner.alerts, learner.learned) == ([("model_outgrown:P:1", "raised")], {})
    assert learner.processor.gauges().items() >= {(("alerts_open", "model_outgrown"), 1), (("led_types", "sent"), 1)}

    learner.processor.configure("model/P", b"")
    learner.study()
    assert learner.alerts[1:] == [("model_outgrown:P:1", "cleared")]
