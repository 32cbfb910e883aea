import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tools import broker
from tools.deployment import Deployment

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


def need(present, what):
    """Skip a test whose outside data or program is absent. In CI that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_program(name):
    need(shutil.which(name), f"{name} on PATH")
    return shutil.which(name)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data, which is not part of the project."""
    folder = Path(os.environ.get("SHARED_DATA", ROOT.parent / "shared" / "data"))
    need(folder.is_dir(), "the public data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """A real Apache Kafka broker."""
    need(broker.available(), "Java and Maven, to run Apache Kafka")
    with broker.Broker(tmp_path_factory.mktemp("kafka")) as running:
        yield running


@pytest.fixture
def deployment(kafka, tmp_path):
    """A fresh topic prefix on it, on which a test starts workers and runs commands.

    It learns nothing unless the test unsets `model`, so its forecasts do not depend on when a training ends.
    """
    with Deployment(kafka.address, tmp_path, model="generic") as fresh:
        yield fresh
