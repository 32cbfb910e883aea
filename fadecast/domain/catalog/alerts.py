"""What the world has been told about one part, and the three alerts that follow its LTB date."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta

from fadecast.messages.alerts import LTB_ANNOUNCED, LTB_MOVED_EARLIER, LTB_WITHIN_LEAD_TIME, AlertKind
from fadecast.messages.outputs import Outputs
from fadecast.messages.parts import LtbForecast
from fadecast.models.periods import MONTH_DAYS

LEAD_MARGIN = timedelta(92)  # a forecast must leave the lead time by this much to clear its alert
NEWS_ALERT_LIFE = timedelta(90)  # for an alert about an event, which nothing else would clear


@dataclass(slots=True)
class PartStanding:
    """It is stored, so a renamed field needs a migration."""

    published: str | None = None  # the id of the last message
    expected: date | None = None  # the latest that the part has been forecast to end, since its last move
    episodes: dict[str, int] = field(default_factory=dict)
    open_since: dict[str, date] = field(default_factory=dict)
    on_sale: bool = False  # with no notice, when it was last looked at
    part_number: str | None = None  # where the key is more than that


@dataclass
class Review:
    """One look at one part. It changes the standing, and publishes the alerts that begin or end."""

    key: str
    standing: PartStanding
    today: date
    outputs: Outputs

    def announcement(self, forecast: LtbForecast | None) -> None:
        """A part that goes from on sale to ended, with no notice between, is news too."""
        stage = forecast.stage if forecast else None
        day = forecast.ltb_date if forecast and forecast.source in ("announced", "ended") else None
        was_on_sale, self.standing.on_sale = self.standing.on_sale, stage in ("active", "declining")
        if stage == "last_buy":
            self._raise(LTB_ANNOUNCED, f"its last-time buy is announced, {f'for {day}' if day else 'with no date'}")
        elif forecast is None:
            self._clear(LTB_ANNOUNCED, "it is no longer in the catalog under this key")
        elif stage != "ended":
            self._clear(LTB_ANNOUNCED, "no notice stands")
        elif day:
            self._clear(LTB_ANNOUNCED, f"its last-time buy passed on {day}")
        elif was_on_sale:
            self._raise(LTB_ANNOUNCED, "it has ended with no notice, so what sellers still hold is all there is")
        elif self.today >= self.standing.open_since.get(LTB_ANNOUNCED.name, self.today) + NEWS_ALERT_LIFE:
            self._clear(LTB_ANNOUNCED, "it has ended")

    def lead_time(self, forecast: LtbForecast | None, deadline: date) -> None:
        day = _live_date(forecast)
        if _is_undated_last_buy(forecast):
            self._raise(LTB_WITHIN_LEAD_TIME, "its last-time buy has no date, so it may close any day")
        elif forecast is None or day is None:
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
            if months < much_months / 2 or self.today >= since + NEWS_ALERT_LIFE:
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
            message=f"{self.key}: {text}",
            key=self.key,
            part_number=self.standing.part_number or self.key,
            time=datetime(self.today.year, self.today.month, self.today.day, tzinfo=UTC),
        )


def is_due(forecast: LtbForecast | None, deadline: date) -> bool:
    """Whether the last chance to buy is still ahead, and may come by `deadline`."""
    day = _live_date(forecast)
    return _is_undated_last_buy(forecast) or (day is not None and day <= deadline)


def _is_undated_last_buy(forecast: LtbForecast | None) -> bool:
    return forecast is not None and forecast.stage == "last_buy" and forecast.source != "announced"


def _live_date(forecast: LtbForecast | None) -> date | None:
    """The LTB date, if it is still to come."""
    return forecast.ltb_date if forecast and forecast.source != "ended" else None
