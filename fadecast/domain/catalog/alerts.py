"""What the world has been told about one part, and the three alerts that follow its LTB date."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Literal

from fadecast.messages.alerts import Alert, AlertKind
from fadecast.messages.outputs import Outputs
from fadecast.messages.parts import LtbForecast

MONTH_DAYS = 365.25 / 12
SEVERITIES: dict[AlertKind, Literal["info", "warning", "critical"]] = {
    "ltb_announced": "warning",
    "ltb_within_lead_time": "critical",
    "ltb_moved_earlier": "warning",
}
LEAD_MARGIN = timedelta(92)  # a forecast must leave the lead time by this much to clear its alert
MOVED_ALERT_LIFE = timedelta(90)


@dataclass(slots=True)
class PartStanding:
    """A stored format: add fields with defaults, and rename none."""

    published: str | None = None  # the id of the last message
    expected: date | None = None  # the latest that the part has been forecast to end, since its last move
    episodes: dict[AlertKind, int] = field(default_factory=dict)
    open_since: dict[AlertKind, date] = field(default_factory=dict)


@dataclass
class Review:
    """One look at one part. It changes the watch, and publishes the alerts that begin or end."""

    part_number: str
    watch: PartStanding
    today: date
    outputs: Outputs

    def announcement(self, announced: bool, day: date | None) -> None:
        if announced:
            self._raise("ltb_announced", f"its last-time buy is announced, {f'for {day}' if day else 'with no date'}")
        else:
            self._clear("ltb_announced", f"its last-time buy passed on {day}" if day else "no notice stands")

    def lead_time(self, forecast: LtbForecast | None, deadline: date) -> None:
        day = live_date(forecast)
        if forecast is None or day is None:
            self._clear("ltb_within_lead_time", "it has no LTB date ahead")
        elif day <= deadline:
            self._raise("ltb_within_lead_time", f"its {forecast.source} LTB date, {day}, is within its lead time")
        elif forecast.source == "announced" or day > deadline + LEAD_MARGIN:
            self._clear("ltb_within_lead_time", f"its LTB date, {day}, is beyond its lead time")

    def movement(self, forecast: LtbForecast | None, much_months: float, settled: bool) -> None:
        """A forecast becomes the one to compare with only once it is `settled`, so a catalog's first load is quiet."""
        watch = self.watch
        if forecast is None or forecast.source != "forecast" or forecast.ltb_date is None:
            watch.expected = None
            self._clear("ltb_moved_earlier", "its date is no longer a forecast")
            return
        day = forecast.ltb_date
        months = round(((watch.expected or day) - day).days / MONTH_DAYS)
        if since := watch.open_since.get("ltb_moved_earlier"):
            if months < much_months / 2 or self.today >= since + MOVED_ALERT_LIFE:
                watch.expected = day
                self._clear("ltb_moved_earlier", f"its forecast LTB date now stands at {day}")
        elif months >= much_months and months >= ((watch.expected or day) - self.today).days / MONTH_DAYS / 4:
            self._raise("ltb_moved_earlier", f"its forecast LTB date moved from {watch.expected} to {day}")
        elif settled:
            watch.expected = max(watch.expected or day, day)

    def _raise(self, kind: AlertKind, text: str) -> None:
        if kind not in self.watch.open_since:
            self.watch.open_since[kind] = self.today
            self.watch.episodes[kind] = self.watch.episodes.get(kind, 0) + 1
            self._publish(kind, "raised", text)

    def _clear(self, kind: AlertKind, text: str) -> None:
        if self.watch.open_since.pop(kind, None):
            self._publish(kind, "cleared", text)

    def _publish(self, kind: AlertKind, state: Literal["raised", "cleared"], text: str) -> None:
        Alert(
            id=f"{kind}:{self.part_number}:{self.watch.episodes[kind]}",
            kind=kind,
            state=state,
            severity=SEVERITIES[kind],
            message=f"{self.part_number}: {text}",
            part_number=self.part_number,
            time=datetime(self.today.year, self.today.month, self.today.day, tzinfo=UTC),
        ).publish(self.outputs)


def live_date(forecast: LtbForecast | None) -> date | None:
    """The LTB date, if it is still to come."""
    return forecast.ltb_date if forecast and forecast.source != "ended" else None
