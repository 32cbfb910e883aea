"""Words that mean the same however they are typed."""

import re
import unicodedata
from functools import lru_cache

# These mean "nothing here" in any column.
BLANKS = frozenset({"", "-", "--", "–", "—", "~", "n/a", "N/A", "N/a", "#N/A", "NULL", "null", "NaN", "nan"})
# These do only where a number or a date is due: "NA" can be a site, and "None" a kind of packaging.
UNKNOWN = frozenset({"?", "[?]", "unknown"})
_NO_VALUE = {word.lower() for word in BLANKS} | UNKNOWN | {"na", "n.a.", "<na>", "nat", "none", "tbd", "tba"}
# A comma separates part numbers, but for that in a packing suffix, as in PSMN009-100B,118.
BETWEEN_NUMBERS = re.compile(r"[;|\n]|,(?!\d{3}\b)")

_SIGNS = str.maketrans({"%": "pct", "#": "no", "μ": "u"})


def is_missing(text: str) -> bool:
    """Whether the text stands in for a number or a date that is not there."""
    return text.strip().lower() in _NO_VALUE


@lru_cache(maxsize=4096)
def fold(text: str) -> str:
    """The letters and digits of a name, in lower case and without accents: "Last-Time Buy" is "lasttimebuy"."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold().translate(_SIGNS)))


@lru_cache(maxsize=4096)
def snake(name: str) -> str:
    """One readable spelling for a field's name: "Stock Years" and "STOCK-YEARS" are "stock_years"."""
    words = re.split(r"[\s_-]+", unicodedata.normalize("NFKC", name).lower())
    return "_".join(word for word in words if word) or name


def quoted(value: object) -> str:
    """A value as an error message shows it: short, on one line, and with control characters spelled out."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:39] + "…")
