"""The order in which a file's readings are taken.

A stream can place a late reading only among a device's recent ones. A file may be sorted newest first, or by anything
else, and must give the same result. Sorting every file by hours would tangle the lives of a replaced device, though.
"""

import polars as pl


def in_order(frame: pl.DataFrame) -> pl.DataFrame:
    """The readings with each device's rows oldest first. A device that is in order already keeps its rows' places."""
    hours, time, step, gap = pl.col("hours"), pl.col("time"), pl.col("step"), pl.col("gap")
    rows = frame.select("device_id", "hours", "time", "event").with_row_index("place")
    if rows["hours"].has_nulls():
        no_meter = hours.is_null().all().over("device_id")
        rows = rows.with_columns(hours=pl.when(no_meter).then(time.dt.epoch("ms") / 3_600_000).otherwise(hours))
    rows = rows.sort("device_id", maintain_order=True)
    same = pl.col("device_id") == pl.col("device_id").shift()
    rows = rows.with_columns(step=pl.when(same).then(hours.diff()), earlier=same & (time < time.shift()))
    if not (rows["step"] < 0).any():
        return frame

    # A new life starts near zero and goes on at the usual pace, after a life of more than a reading or two.
    rows = rows.with_columns(gap=step.abs().median().over("device_id"))
    restart = (hours <= 2 * gap) & step.shift(-1).is_between(0, 3 * gap).fill_null(True)
    restart &= (step.shift(1) >= 0) & (step.shift(2) >= 0)
    rows = rows.with_columns(back=step < 0, restart=(step < 0) & restart, replaced=pl.col("event") == "replaced")
    devices = rows.group_by("device_id").agg(
        pl.col("earlier", "back", "restart", "replaced").sum(),
        timed=time.is_not_null().all() & (time.n_unique() > 1),
        count=pl.len(),
        # The later half of one life, pasted above the earlier half.
        halves=(hours.first() - hours.last()).is_between(0, 2 * gap.first(), closed="right"),
    )
    backs, restarts = pl.col("back"), pl.col("restart")
    lives = (pl.col("replaced") > 0) | ((restarts > 0) & ~((backs == 1) & pl.col("halves")))
    jumbled = ~lives | ((pl.col("replaced") == 0) & (5 * (backs - restarts) > pl.col("count")))
    devices = devices.filter((backs > 0) & pl.when("timed").then(pl.col("earlier") > 0).otherwise(jumbled))

    moved = rows.join(devices.select("device_id", "timed"), on="device_id")
    places = moved.sort("device_id", "place")["place"]
    ordered = moved.sort("device_id", pl.when("timed").then(time), "hours", "place", nulls_last=True)["place"]
    return frame[pl.int_range(len(frame), dtype=pl.UInt32, eager=True).scatter(places, ordered)]
