"""Train a light model on a history of readings, and write its file."""

import logging
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from fadecast.api.light_readings import measurements
from fadecast.domain.devices.policy import LightPolicy
from fadecast.errors import InputError
from fadecast.models.light.model import LightModel
from fadecast.progress import Progress
from fadecast.tables import ReadOptions, Source

if TYPE_CHECKING:
    from fadecast.models.light.history import History

log = logging.getLogger(__name__)


def train_light(
    history: Source,
    *,
    out: str | Path | None = None,
    part_number: str | None = None,
    period_hours: float | None = None,
    seed: int = 0,
    policy: LightPolicy | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> LightModel:
    """Train a model on past readings, and write it to `out` if that is given.

    `part_number` keeps one part's devices. `period_hours` replaces the period learned from the readings' spacing.
    The same readings and seed give the same model.
    """
    from fadecast.models.light.training import STAGES, train_model

    if out is not None:
        _check_destination(Path(out))
    past, units = read_history(history, part_number, policy, options)
    if (parts := units["part_number"].drop_nulls().n_unique()) > 1:
        log.warning("The history has %d part numbers. `--part-number` trains a closer model for one of them", parts)
    model = train_model(past, period_hours, seed, advance=counter(progress, STAGES))
    if out is not None:
        try:
            Path(out).write_bytes(model.to_json() + b"\n")
        except OSError as error:
            raise InputError(f"cannot write the model to {out}: {error.strerror}") from None
    return model


def read_history(
    source: Source, part_number: str | None, policy: LightPolicy | None, options: ReadOptions | None
) -> tuple["History", pl.DataFrame]:
    """The readings as the daemon would take them, and the `device_id` and `part_number` of each unit among them."""
    from fadecast.models.light.history import History

    frame = measurements(source, options, policy).sort("device_id", "life", maintain_order=True)
    frame = frame.with_columns(pl.col("part_number").drop_nulls().last().over("device_id", "life"))
    if part_number is not None:
        known = frame["part_number"].drop_nulls().unique().sort().to_list()
        if part_number not in known:
            present = f"It has {', '.join(known[:20])}" if known else "It names no part number"
            raise InputError(f"the history has no device with the part number {part_number!r}. {present}")
        frame = frame.filter(pl.col("part_number") == part_number)
    frame = frame.with_columns(unit=pl.struct("device_id", "life").rle_id())
    units = frame.unique("unit", maintain_order=True).select("device_id", "part_number")
    columns = frame.drop("part_number", "device_id").rename({"unit": "device_id"})
    return History.of({column.name: column.to_numpy() for column in columns}), units


def counter(progress: Progress | None, total: int) -> Callable[[], None]:
    """A function that reports one more of `total` steps each time it is called."""
    done = count(1)
    return lambda: progress(next(done), total) if progress else None


def _check_destination(out: Path) -> None:
    """Refuse before the work starts, and never replace a file that is not a model, such as the history."""
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"cannot write the model to {out}: it must be a file in a folder that exists")
    if out.is_file():
        with out.open("rb") as file:
            start = file.read(200)
        if start and b'"format"' not in start:
            raise InputError(f"{out} exists and is not a model. Choose another name, or remove it")
