"""Forecasts of LED light output, last-time-buy dates and obsolescence resolutions."""
