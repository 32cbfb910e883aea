"""What the world has been told about one part, and the three alerts that follow its LTB date."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

from fadecast.messages.alerts import LTB_ANNOUNCED, LTB_MOVED_EARLIER, LTB_WITHIN_LEAD_TIME, AlertKind
from fadecast.messages.outputs import Outputs
from fadecast.messages.parts import LtbForecast

MONTH_DAYS = 365.25 / 12
LEAD_MARGIN = timedelta(92)  # a forecast must leave the lead time by this much to clear its alert
MOVED_ALERT_LIFE = timedelta(90)


@dataclass(slots=True)
class PartStanding:
    """It is stored, so a renamed field needs a migration."""

    published: str | None = None  # the id of the last message
    expected: date | None = None  # the latest that the part has been forecast to end, since its last move
    episodes: dict[str, int] = field(default_factory=dict)
    open_since: dict[str, date] = field(default_factory=dict)


@dataclass
class Review:
    """One look at one part. It changes the standing, and publishes the alerts that begin or end."""

    part_number: str
    standing: PartStanding
    today: date
    outputs: Outputs

    def announcement(self, announced: bool, day: date | None) -> None:
        if announced:
            self._raise(LTB_ANNOUNCED, f"its last-time buy is announced, {f'for {day}' if day else 'with no date'}")
        else:
            self._clear(LTB_ANNOUNCED, f"its last-time buy passed on {day}" if day else "no notice stands")

    def lead_time(self, forecast: LtbForecast | None, deadline: date) -> None:
        day = live_date(forecast)
        if forecast is None or day is None:
            self._clear(LTB_WITHIN_LEAD_TIME, "it has no LTB date ahead")
        elif day <= deadline:
            self._raise(LTB_WITHIN_LEAD_TIME, f"its {forecast.source} LTB date, {day}, is within its lead time")
        elif forecast.source == "announced" or day > deadline + LEAD_MARGIN:
            self._clear(LTB_WITHIN_LEAD_TIME, f"its LTB date, {day}, is beyond its lead time")

    def movement(self, forecast: LtbForecast | None, much_months: float, settled: bool) -> None:
        """A forecast becomes the one to compare with only once it is `settled`, so a catalog's first load is quiet."""
        standing = self.standing
        if forecast is None or forecast.source != "forecast" or forecast.ltb_date is None:
            standing.expected = None
            self._clear(LTB_MOVED_EARLIER, "its date is no longer a forecast")
            return
        day = forecast.ltb_date
        months = round(((standing.expected or day) - day).days / MONTH_DAYS)
        if since := standing.open_since.get(LTB_MOVED_EARLIER.name):
            if months < much_months / 2 or self.today >= since + MOVED_ALERT_LIFE:
                standing.expected = day
                self._clear(LTB_MOVED_EARLIER, f"its forecast LTB date now stands at {day}")
        elif months >= much_months and months >= ((standing.expected or day) - self.today).days / MONTH_DAYS / 4:
            self._raise(LTB_MOVED_EARLIER, f"its forecast LTB date moved from {standing.expected} to {day}")
        elif settled:
            standing.expected = max(standing.expected or day, day)

    def _raise(self, kind: AlertKind, text: str) -> None:
        standing = self.standing
        if kind.name not in standing.open_since:
            standing.open_since[kind.name] = self.today
            standing.episodes[kind.name] = standing.episodes.get(kind.name, 0) + 1
            self._publish(kind, text, raised=True)

    def _clear(self, kind: AlertKind, text: str) -> None:
        if self.standing.open_since.pop(kind.name, None):
            self._publish(kind, text, raised=False)

    def _publish(self, kind: AlertKind, text: str, *, raised: bool) -> None:
        kind.publish(
            self.outputs,
            self.standing.episodes[kind.name],
            raised=raised,
            message=f"{self.part_number}: {text}",
            part_number=self.part_number,
            time=datetime(self.today.year, self.today.month, self.today.day, tzinfo=UTC),
        )


def live_date(forecast: LtbForecast | None) -> date | None:
    """The LTB date, if it is still to come."""
    return forecast.ltb_date if forecast and forecast.source != "ended" else None
