"""The days of an average year and month."""

YEAR_DAYS = 365.25
MONTH_DAYS = YEAR_DAYS / 12
