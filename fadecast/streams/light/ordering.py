"""The order in which a file's readings are taken.

A stream can place a late reading only among a device's recent ones. A file may be sorted newest first, or by anything
else, and must give the same result. Sorting every file by hours would tangle the lives of a replaced device, though.
"""

import polars as pl


def in_order(frame: pl.DataFrame) -> pl.DataFrame:
    """The readings with each device's rows oldest first. A device that is in order already keeps its rows' places."""
    hours, time, device = pl.col("hours"), pl.col("time"), pl.col("device_id")
    rows = frame.select("device_id", "hours", "time", "event").with_row_index("place")
    rows = rows.sort("device_id", maintain_order=True)
    same = (device == device.shift()).fill_null(False)
    rows = rows.with_columns(back=same & (hours < hours.shift()), earlier=same & (time < time.shift()).fill_null(False))
    if not rows["back"].any():
        return frame
    back, replaced = pl.col("back"), (pl.col("event") == "replaced").fill_null(False)
    rises = ~back.shift(-1).fill_null(False)
    # A new life starts low and goes on rising, after a life that was longer than a reading or two.
    restart = replaced | (rises & (hours <= hours.shift() / 4) & ~back.shift(1) & ~back.shift(2)).fill_null(False)
    devices = rows.with_columns(restart=back & restart).group_by("device_id")
    devices = devices.agg(
        timed=time.is_not_null().all() & (time.n_unique() > 1),
        unsorted=pl.col("earlier").any(),
        backs=back.sum(),
        restarts=pl.col("restart").sum(),
        announced=replaced.any(),
        count=pl.len(),
    )
    backs, restarts = pl.col("backs"), pl.col("restarts")
    jumbled = (backs > restarts) & ((4 * backs > pl.col("count")) | ~(pl.col("announced") | (restarts > 0)))
    devices = devices.filter((backs > 0) & pl.when("timed").then("unsorted").otherwise(jumbled))
    moved = rows.join(devices.select("device_id", "timed"), on="device_id")
    places = moved.sort("device_id", "place")["place"]
    ordered = moved.sort("device_id", pl.when("timed").then(time), "hours", "place")["place"]
    return frame[pl.int_range(len(frame), dtype=pl.UInt32, eager=True).scatter(places, ordered)]
