"""Dates and times in the spellings of catalogs, loggers and spreadsheets."""

import difflib
import re
import unicodedata
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Literal

from fadecast.errors import InputError
from fadecast.spelling.numbers import AmbiguousError
from fadecast.spelling.text import fold, is_missing, quoted

DateOrder = Literal["dmy", "mdy", "ymd"]
Epoch = Literal["1900", "1904", "1970"]
"""The year from which a bare number counts: a spreadsheet's, an old Mac's or LabVIEW's, or a database's."""

YEARS = range(1900, 2201)
# Words in an end-date column for a part that has not ended.
STILL_SOLD = frozenset({"current", "present", "active", "ongoing", "notannounced"})
# A stamp is a day, and then perhaps a time of day. Polars reads this pattern too.
STAMP = r"^(.*?)(?:(?:,? +|T)([0-9]{1,2}:[0-9]{2}.*))?$"
# Seconds since 1970 lie in this range from 1973 to 2200, and so do milli-, micro- and nanoseconds once divided.
EPOCH_SECONDS = (1e8, 7.2e9)
EPOCH_DIVISORS = (1, 10**3, 10**6, 10**9)

SERIALS = range(36_526, 73_416)
"""A spreadsheet's days from 2000 to 2100. As days since 1970 they would be past 2070. Smaller numbers can be either."""
_FEWEST_DAYS = 10_000  # a smaller number is no date, unless it is known to count from 1970
_ZERO = {
    "1900": datetime(1899, 12, 30, tzinfo=UTC),
    "1904": datetime(1904, 1, 1, tzinfo=UTC),
    "1970": datetime(1970, 1, 1, tzinfo=UTC),
}
_PLACEHOLDERS = ("0000-00-00", "00.00.0000", "00/00/0000")
# What SAP, .NET, SQL Server, Access and Excel write for "never" or for an empty date.
_PLACEHOLDER_DAYS = {date.max, date.min, date(1753, 1, 1), date(1899, 12, 30), date(1899, 12, 31), date(1900, 1, 1)}
_BARE = re.compile(r"\d+([.,]\d+)?(e\+?\d+)?", re.IGNORECASE)
_COMPACT = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)[T_ -]?([0-2]\d)([0-5]\d)([0-5]\d)?(Z|[-+]\d{4})?")
_MONTHS = {
    name: number
    for language in [
        "january february march april may june july august september october november december",
        "januar februar marz april mai juni juli august september oktober november dezember",
        "janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre",
    ]
    for number, name in enumerate(language.split(), 1)
}
_NUMBERS = re.compile(r"(\d{1,2})([-/. ]) ?(\d{1,2})\2 ?(\d{4}|\d\d)")
_NOISE = re.compile(r"\[[^\]]*\]$|^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|(?<=\d)(st|nd|rd|th)\b|\bof\b")
_CLOCK = re.compile(
    r"(?P<hour>\d{1,2}):(?P<minute>[0-5]\d)(:(?P<second>[0-5]\d([.,]\d+|:\d{3})?))? ?(?P<half>[ap]m)?"
    r" ?(z|utc|gmt)? ?((?P<sign>[-+])(?P<zone_hour>[01]?\d)(:?(?P<zone_minute>[0-5]\d))?)?"
)


class UnknownEpochError(AmbiguousError):
    """A bare number that is one date to a spreadsheet, and another to a database."""


def parse_date(value: object, order: DateOrder | None = None, epoch: Epoch | None = None) -> date | None:
    """Read a date, or None where the value says that there is none. A month, quarter or year is its middle.

    Without `order`, a date such as 01/02/2024 raises AmbiguousError. So does 21091 without `epoch`.
    """
    if value is None or value != value:
        return None
    if isinstance(value, date):
        value = value.isoformat()
    if type(value) is str and len(value) <= _LONGEST_REMEMBERED:
        return _remembered_date(value, order, epoch)
    return _parse_date(value, order, epoch)


def _parse_date(value: object, order: DateOrder | None, epoch: Epoch | None) -> date | None:
    text, _ = _split(value)
    if is_missing(text) or fold(text) in STILL_SOLD or text in _PLACEHOLDERS:
        return None
    try:
        day = _day(text, order, epoch)
    except AmbiguousError:
        raise
    except (ValueError, OverflowError):
        day = None
    if day in _PLACEHOLDER_DAYS:
        return None
    if day is None or day.year not in YEARS:
        raise InputError(f"{quoted(value)} is not a date" + (f" in the order {order}" if date_order(text) else ""))
    return day


_LONGEST_REMEMBERED = 40
_remembered_date = lru_cache(maxsize=2**15)(_parse_date)  # a table or a topic has the same few dates again and again


def parse_time(value: object, order: DateOrder | None = None, epoch: Epoch | None = None) -> datetime | None:
    """Read an instant, in UTC. A stamp with no zone is in UTC, and a number counts from 1970 in the unit that fits."""
    if value is None or value != value:
        return None
    text, clock = _split(value.isoformat() if isinstance(value, date) else value)
    if _BARE.fullmatch(text) and not re.fullmatch(r"(19|20)\d{6}", text):
        if (instant := _counted(text, epoch)) is None:
            raise InputError(f"{quoted(value)} is not a time")
        return instant
    if (day := parse_date(text, order)) is None:
        return None
    return datetime(day.year, day.month, day.day, tzinfo=UTC) + parse_clock(clock or "0:00")


def parse_clock(text: str) -> timedelta:
    """How long after midnight UTC a time of day is, such as "3:04 pm" or "15:04:05+01:00"."""
    found = _CLOCK.fullmatch(text.strip().lower())
    if not found or int(found["hour"]) > (12 if found["half"] else 24):
        raise InputError(f"{quoted(text)} is not a time of day in UTC or with an offset")
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "pm")
    seconds = float(re.sub("[,:]", ".", found["second"] or "0"))  # Keysight puts a colon before the milliseconds
    clock = timedelta(hours=hour, minutes=int(found["minute"]), seconds=seconds)
    zone = timedelta(hours=int(found["zone_hour"] or 0), minutes=int(found["zone_minute"] or 0))
    return clock + zone if found["sign"] == "-" else clock - zone


def date_order(text: str) -> DateOrder | None:
    """The order that a date proves its column to have, if it proves one."""
    found = _NUMBERS.fullmatch(_split(text)[0])
    if not found or _may_be_year_first(found):
        return None
    first, second = int(found[1]), int(found[3])
    return "dmy" if second <= 12 < first <= 31 else "mdy" if first <= 12 < second <= 31 else None


def _may_be_year_first(found: re.Match[str]) -> bool:
    """24-01-17 is a short ISO date to some, and the 24th to others."""
    first, mark, second, last = found.groups()
    return mark == "-" and len(first) == len(last) == 2 and int(second) <= 12 and int(last) <= 31


def _split(value: object) -> tuple[str, str | None]:
    text = " ".join(unicodedata.normalize("NFKC", str(value)[:100]).split())
    found = re.match(STAMP, text)
    assert found
    # Milliseconds since 1970 can look like 202605040600 too, but those of a date end in five zeros.
    if (compact := _COMPACT.fullmatch(text)) and not (len(text) == 12 and text.endswith("00000") and text < "202"):
        day, hour, minute, second, zone = compact.groups("")
        return day, f"{hour}:{minute}:{second or '00'}{zone}"
    return found[1], found[2]


def _counted(text: str, epoch: Epoch | None) -> datetime | None:
    """The instant that is a count of days, or of seconds or their fractions, after its epoch."""
    number = float(text.replace(",", "."))
    if _FEWEST_DAYS <= number < SERIALS.stop:
        days = timedelta(seconds=round(number * 86400))
        if epoch is None and number < SERIALS.start:
            raise UnknownEpochError(
                f"{quoted(text)} can be {_ZERO['1900'] + days:%Y-%m-%d}, as a spreadsheet counts days, "
                f"or {_ZERO['1970'] + days:%Y-%m-%d}, in days since 1970"
            )
        return _ZERO[epoch or "1900"] + days
    for divisor in EPOCH_DIVISORS:
        if EPOCH_SECONDS[0] <= number / divisor < EPOCH_SECONDS[1]:
            return _ZERO["1904" if epoch == "1904" else "1970"] + timedelta(seconds=number / divisor)
    return None


def _day(text: str, order: DateOrder | None, epoch: Epoch | None) -> date | None:
    if epoch == "1970" and re.fullmatch(r"-?\d{1,4}", text):  # no year, but a day before 1997
        return _ZERO[epoch].date() + timedelta(days=int(text))
    if found := _NUMBERS.fullmatch(text):
        first, mark, second, last = found.groups()
        if order == "ymd" and len(last) == 2:
            return date(_year(first), int(second), int(last))
        if order is None and _may_be_year_first(found):
            raise AmbiguousError(f"{quoted(text)} can have the day, the month or the year first")
        if order in (None, "ymd"):
            # Nobody writes the month first with points.
            order = date_order(text) or ("dmy" if mark == "." or int(first) == int(second) else None)
        day, month = (second, first) if order == "mdy" else (first, second)
        result = date(_year(last), int(month), int(day))
        if order is None:
            raise AmbiguousError(f"{quoted(text)} can have the day or the month first")
        return result
    if found := re.fullmatch(r"((?:19|2[01])\d\d)(?:(\d\d)(\d\d))?(?:\.0)?", text):
        return date(*map(int, found.groups())) if found[2] else _middle(found[1], 1, 12)
    if re.fullmatch(r"\d{5,}([.,]\d+)?", text):
        instant = _counted(text, epoch)
        return instant and instant.date()
    return _spelled(_NOISE.sub(" ", text.lower()))


def _spelled(text: str) -> date | None:
    """Read by the shape of the words: Y is four digits, n one or two, M a month, and Q a quarter or a half."""
    words = re.findall(r"[qh][1-4](?!\d)|(?<!\d)[1-4][qh](?![a-z])|\d+|[^\W\d_]+|[^-/.,'’ ]", text)
    words = [word for word in words if word not in ("年", "月", "日")]
    shape = "".join(map(_shape, words))
    if shape in ("Qn", "QY", "YQ"):
        part, year = words[::-1] if shape == "YQ" else words
        months = 3 if "q" in part else 6
        return _middle(year, (int(part.strip("qh")) - 1) * months + 1, months)
    if shape in ("MY", "nY", "YM", "Yn") or (shape == "Mn" and len(words[1]) == 2 and re.search("[-'’]", text)):
        month, year = words[::-1] if shape[0] == "Y" else words
        return _middle(year, _month(month), 1)
    if shape == "Y":
        return _middle(words[0], 1, 12)
    orders = {"Ynn": "ymd", "YMn": "ymd", "nMY": "dmy", "nMn": "dmy", "MnY": "mdy", "Mnn": "mdy"}
    if shape not in orders:
        return None
    parts = dict(zip(orders[shape], words, strict=True))
    return date(_year(parts["y"]), _month(parts["m"]), int(parts["d"]))


def _shape(word: str) -> str:
    if word.isdecimal():
        return {1: "n", 2: "n", 4: "Y"}.get(len(word), "?")
    return "M" if word.isalpha() else "Q" if word.isalnum() else "?"


def _month(word: str) -> int:
    if word.isdecimal():
        return int(word)
    word = fold(word)
    names = [name for name in _MONTHS if len(word) >= 3 and name.startswith(word)]
    numbers = {_MONTHS[name] for name in names or difflib.get_close_matches(word, _MONTHS, 1, 0.85)}
    return numbers.pop() if len(numbers) == 1 else 0


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) != 2 else year + (1900 if year >= 69 else 2000)


def _middle(year: str, month: int, months: int) -> date:
    start = date(_year(year), month, 1)
    years_on, month_after = divmod(month - 1 + months, 12)
    return start + (date(start.year + years_on, month_after + 1, 1) - start) // 2
