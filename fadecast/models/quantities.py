"""Numbers as data sheets write them: `3.00 GHz`, `±5%`, `-55°C ~ 150°C`, `17.7mOhm @ 20A`, `4u7`."""

import re
from functools import lru_cache

_PREFIXES = {"p": 1e-12, "n": 1e-9, "u": 1e-6, "µ": 1e-6, "μ": 1e-6, "m": 1e-3, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}
_PREFIXES |= {"T": 1e12, "R": 1.0, "V": 1.0}
# Only these take a prefix, so that `5 months`, `8 pins` and `100 ppm` keep their size.
_UNITS = {"", "a", "ah", "b", "b/s", "bit", "bps", "f", "g", "h", "hz", "j", "m", "ohm", "ohms", "s", "t/s", "v", "w"}
_UNITS |= {"adc", "vac", "vdc", "wh", "ω"}

_NUMBER = r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+[.,]\d+|\.?\d+)(?:[eE][-+]?\d{1,2}(?!\w))?"
_UNIT = r"(?:[^\W\d]|[°%\"]|/(?=[^\W\d]))*"
_QUANTITY = re.compile(
    rf"[±<>≤≥~$€£]?\s*({_NUMBER})(?:/([1-9]\d*))?\s*(?:(?=to\b)|({_UNIT}))"
    rf"(?:\s*(?:~|–|-|to|\.\.+)\s*[$€£]?({_NUMBER})\s*({_UNIT}))?(?=$|[\s,;@(])"
)
_LETTER_AS_POINT = re.compile(r"(\d+)([pnuµμmkKMGRV])(\d{1,2})(?=$|[FH]$|\s)")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_LONGEST = 80


def read_quantity(text: str) -> tuple[float, float] | None:
    """The low and high end, in base units, of the quantity that `text` starts with. A single value is both ends."""
    return _read(text[:_LONGEST])


@lru_cache(maxsize=2**14)
def _read(text: str) -> tuple[float, float] | None:
    text = text.replace("−", "-")
    if coded := _LETTER_AS_POINT.match(text):
        value = float(f"{coded[1]}.{coded[3]}") * _PREFIXES[coded[2]]
        return value, value
    if not (found := _QUANTITY.match(text)):
        return None
    low, divisor, unit, high, high_unit = found.groups()
    value = _scaled(low, unit or high_unit or "") / int(divisor or 1)
    return value, value if high is None else _scaled(high, high_unit)


def _scaled(number: str, unit: str) -> float:
    value = float(number.replace(",", "" if _GROUPED.fullmatch(number) else "."))
    if unit != "m" and unit[1:].lower() in _UNITS:
        value *= _PREFIXES.get(unit[:1], 1.0)
    return float(f"{value:.12g}")  # so that 3.3 GHz and 3300 MHz are one number
