"""The fleet page as one HTML file, which opens with no server and no internet."""

from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import polars as pl

from fadecast.domain.catalog.identity import MAKER_MARK
from fadecast.spelling.dates import parse_date
from fadecast.view import assets
from fadecast.view.contents import PART_KINDS, Contents, page_json
from fadecast.view.one_file import packed, write_page
from fadecast.view.part_models import Scores
from fadecast.view.rows import ROWS
from fadecast.view.trace import Trace

ROWS_PER_PACK = 200  # the browser unpacks only the details that it is about to show

ChartFor = Callable[[dict[str, Any]], dict[str, Any]]  # a device's chart, from its forecast


def write_report(
    path: str | Path,
    *,
    readings: pl.DataFrame | None = None,
    forecasts: pl.DataFrame | None = None,
    units: pl.DataFrame | None = None,
    lots: pl.DataFrame | None = None,
    products: pl.DataFrame | None = None,
    plans: pl.DataFrame | None = None,
    ltb: pl.DataFrame | None = None,
    resolutions: pl.DataFrame | None = None,
    alerts: pl.DataFrame | None = None,
    as_of: date | str | None = None,
    about: Mapping[str, object] | None = None,
    opens_at: str | None = None,
) -> None:
    """Write a page with a tab for each frame given, as the other functions return them. `lots` needs `forecasts`.

    `readings` has `device_id`, `hours`, and `measured_output` or `relative_output` on the forecasts' scale. Where it
    has a `life`, a device's last life is drawn. Dates before `as_of`, by default today, are overdue. `about` has labels
    and values for the top of the page, such as the files and filters that the frames came from. `opens_at` is a
    tab's name in the page's address.
    """
    report = Report(parse_date(as_of), about or {}, opens_at)
    report.add(forecasts=forecasts, units=units, redesigns=products, plans=plans, ltb=ltb, resolutions=resolutions)
    report.add(alerts=alerts, compared_groups=lots)
    report.write(path, _charts_from(readings))


class Report:
    def __init__(self, as_of: date | None, about: Mapping[str, object], opens_at: str | None) -> None:
        self.contents = Contents()
        self.header: dict[str, object] = {
            "written": datetime.now(UTC),
            "as_of": as_of or datetime.now(UTC).date(),
            "about": {label: _in_words(value) for label, value in about.items() if value is not None and value != []},
            "opens_at": opens_at,
            "pack": ROWS_PER_PACK,
        }
        self._kinds: list[str] = []
        self._whole_tables: dict[str, Any] = {}

    def add(self, **frames: pl.DataFrame | None) -> None:
        """A frame that is named for a kind of topic has its messages. Any other goes to the page as it is."""
        for kind, frame in frames.items():
            if frame is None:
                continue
            if kind in ROWS:
                self._kinds.append(kind)
                self.contents.take(_records(kind, frame) if frame.height else ())
            else:
                self._whole_tables[kind] = {"columns": frame.columns, "rows": frame.rows()}

    def write(self, path: str | Path, chart_for: ChartFor, scores: Scores | None = None) -> None:
        """With `scores`, by device, it has the table of models too."""
        overview = self.contents.overview(scores or {})
        tables = overview["tables"]
        shown = [*self._kinds, *(["models"] if scores is not None else [])]
        overview |= {"tables": {kind: tables[kind] for kind in shown} | self._whole_tables, "report": self.header}
        data = [packed("overview", page_json(overview))]
        for kind in self._kinds:
            keys = [row[0] for row in tables[kind]["rows"]]
            for start in range(0, len(keys), ROWS_PER_PACK):
                details = [self.contents.detail(kind, key) for key in keys[start : start + ROWS_PER_PACK]]
                if kind == "forecasts":
                    details = [forecast | {"chart": chart_for(forecast)} for forecast in details]
                data.append(packed(f"{kind}-{start // ROWS_PER_PACK}", page_json(details)))
        write_page(path, "page", assets.STYLES, data, assets.SCRIPTS)


def _in_words(value: object) -> str:
    """A report is passed on, so it names a file without its folder."""
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    return value.name if isinstance(value, Path) else f"{value:,.10g}" if isinstance(value, float) else str(value)


def _records(kind: str, frame: pl.DataFrame) -> list[tuple[str, bytes | None, bytes]]:
    keys = _part_keys(frame) if kind in PART_KINDS else [None] * frame.height
    if kind == "plans":  # a rejected BOM row may have no part number
        frame = frame.with_columns(pl.col("part_number").fill_null(""))
    return [(kind, key, line) for key, line in zip(keys, frame.write_ndjson().encode().splitlines(), strict=True)]


def _part_keys(frame: pl.DataFrame) -> list[bytes | None]:
    """As the topics have them. A BOM row that gave no plan goes by its place, since its part may have a plan too."""
    is_bom_row = pl.col("id").is_null() if "bom_rows" in frame.columns else pl.lit(False)
    key = pl.col("part_number")
    if "manufacturer" in frame.columns:
        is_shared = pl.struct("part_number", is_bom_row.alias("row")).is_duplicated()
        with_maker = pl.concat_str("part_number", "manufacturer", separator=MAKER_MARK, ignore_nulls=True)
        key = pl.when(is_shared).then(with_maker).otherwise(key)
    if "bom_rows" in frame.columns:
        file = pl.col("bom_files").list.first().str.replace(r"^.*[/\\]", "")
        place = pl.format("{}, row {}", file, pl.col("bom_rows").list.first())
        key = (
            pl.when(is_bom_row)
            .then(pl.concat_str(place, "part_number", separator=": ", ignore_nulls=True))
            .otherwise(key)
        )
    number = pl.int_range(1, pl.len() + 1).over("key")  # over 1 for the same row of another sheet, or in another folder
    distinct = pl.when(number > 1).then(pl.format("{} ({})", "key", number)).otherwise("key")
    return frame.select(key=key).select(distinct.cast(pl.Binary)).to_series().to_list()


def _charts_from(readings: pl.DataFrame | None) -> ChartFor:
    traces: dict[str, Trace] = {}
    if readings is not None:
        output = "measured_output" if "measured_output" in readings else "relative_output"
        life = pl.col("life") if "life" in readings else pl.lit(None)
        points = readings.select("device_id", life.alias("life"), "hours", output).filter(pl.col(output).is_finite())
        for device_id, number, hours, value in points.sort("life", "hours", maintain_order=True).iter_rows():
            if device_id not in traces or traces[device_id].life != number:
                traces[device_id] = Trace(number)
            traces[device_id].add(hours, value)

    def chart_for(forecast: dict[str, Any]) -> dict[str, Any]:
        trace = traces.get(forecast["device_id"]) or Trace(forecast.get("life"))
        if forecast.get("measured_output") is not None:
            trace.add(forecast["hours"], forecast["measured_output"])
        return trace.chart()

    return chart_for
