"""Large files are shared among processes, which must change nothing that a user sees."""

import logging
import os
from contextlib import closing
from functools import partial

import pytest
from polars.testing import assert_frame_equal

from benchmarks import plan_speed
from fadecast.api import plan, workers
from fadecast.api.crew import Crew
from fadecast.errors import InputError


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plan")
    plan_speed.write_files(folder, lines=100, devices=40, periods=12, worn_parts=2)
    with (folder / "supply.csv").open("a") as file:
        file.write("faulty,many,1,2036-12-31,1,0.1,1\n")
    with (folder / "readings.csv").open("a") as file:
        file.write("faulty,1,dim,40,350,,,\n")
    return {name: folder / f"{name}.csv" for name in ("bom", "catalog", "products", "supply", "readings")}


def share_everything(monkeypatch):
    monkeypatch.setattr(plan, "LARGE_BOMS_BYTES", 1)
    monkeypatch.setattr(plan, "LARGE_READINGS_BYTES", 1)
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)


@pytest.mark.parametrize("devices", [40, 0])
def test_several_processes_give_the_plans_and_the_warnings_of_one(files, devices, monkeypatch, caplog):
    files = files if devices else files | {"readings": None}

    def planned():
        caplog.clear()
        with caplog.at_level(logging.INFO):
            plans = plan.plan_products(**files, as_of="2027-01-01", model="generic")
        return plans, sorted(caplog.messages), {record.process for record in caplog.records}

    alone, said_alone, speakers_alone = planned()
    share_everything(monkeypatch)
    shared, said_shared, speakers_shared = planned()
    assert len(speakers_shared) > len(speakers_alone) == 1
    assert said_shared == said_alone
    assert alone.parts["devices"].sum() == devices
    assert_frame_equal(shared.parts, alone.parts, check_exact=True)
    assert_frame_equal(shared.products, alone.products, check_exact=True)


def test_a_fault_that_another_process_finds_is_named(tmp_path, monkeypatch):
    share_everything(monkeypatch)
    (tmp_path / "bom.csv").write_text("colour,quantity\nred,1\n")
    with pytest.raises(InputError, match="there is no column for part_number"):
        plan.plan_products(tmp_path / "bom.csv")


def test_a_process_that_has_grown_large_is_not_replaced():
    keep = "import sys, time; sys.kept = b'x' * 400_000_000; time.sleep(1.1)"  # loky looks once a second
    with closing(workers.OtherProcess()) as other:
        first = other.start(os.getpid)()
        other.start(partial(exec, keep, {}))()
        assert other.start(os.getpid)() == first


def test_a_crew_gives_results_in_order_and_raises_a_jobs_error():
    with closing(Crew("math")) as crew:
        assert crew.do([partial(pow, number, 2) for number in range(50)]) == [number**2 for number in range(50)]
        with pytest.raises(ZeroDivisionError):
            crew.do([partial(divmod, 1, number) for number in (1, 0, 2)])
