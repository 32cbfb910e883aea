"""Every metric, in one list. Each is exported as `fadecast_<name>`, with at most one label and never a device or part.

Counters come from `Outputs.counts` once their transaction has committed. Gauges come from `Processor.gauges`, summed
over the worker's partitions, except that a timestamp takes the newest.
"""

from typing import NamedTuple

HOUR = 3600
# Upper bounds of the fleet's distributions. A gauge's `upto` label is a bound in seconds, and counts are cumulative.
PC_P_BOUNDS_HOURS = (0, 168, 336, 504, 1008, 2016, float("inf"))
REMAINING_BOUNDS_HOURS = (0, 168, 720, 2160, 4380, 8760, 17520, 43800, float("inf"))
DUE_BOUNDS_DAYS = (0, 30, 90, 365, float("inf"))


def bound_label(hours: float) -> str:
    return "+Inf" if hours == float("inf") else str(int(hours * HOUR))


class Metric(NamedTuple):
    help: str
    label: str = ""


COUNTERS = {
    "messages_consumed": Metric("Input messages processed and committed", "topic"),
    "messages_published": Metric("Output messages committed", "topic"),
    "messages_rejected": Metric("Messages sent to the rejected topic", "reason"),
    "messages_lost": Metric("Input offsets that expired before they were processed or replayed"),
    "transactions": Metric("Transactions, committed or failed", "outcome"),
    "restores": Metric("Partitions restored from the state topic"),
    "restore_seconds": Metric("Time spent restoring partitions"),
    "checkpoints": Metric("Checkpoints written"),
    "readings": Metric("Readings by outcome, such as applied, repeated, late, conflicting, held or off", "outcome"),
    "forecasts_scored": Metric("Forecasts scored by the reading that followed them"),
    "forecasts_covered": Metric("Scored forecasts whose 90% interval held the reading"),
    "forecast_absolute_error": Metric("Sum of the scored forecasts' absolute errors, in relative output"),
    "alerts_raised": Metric("Alert episodes begun", "kind"),
    "alerts_cleared": Metric("Alert episodes ended", "kind"),
    "retrains": Metric("Retrains finished", "model"),
    "alertmanager_posts": Metric("Requests to Alertmanager, ok or failed", "outcome"),
}

GAUGES = {
    "partitions_owned": Metric("Partitions that this worker serves"),
    "partitions_restoring": Metric("Partitions assigned to this worker but not yet served"),
    "settings_overruled": Metric("Settings of this worker that it does not follow, since most workers have others"),
    "schema_registry_waiting": Metric("1 while input waits for a Schema Registry that does not answer"),
    "unsafe_topic_settings": Metric("Topic settings that could lose data, at the last check"),
    "lag_messages": Metric("Input offsets not yet processed", "topic"),
    "last_commit_timestamp_seconds": Metric("When a transaction last committed"),
    "devices": Metric("Devices by health, as forecasts give it, or silent", "health"),
    "devices_by_pc_p": Metric("Devices whose PC_p is at most `upto` seconds", "upto"),
    "devices_by_remaining_life": Metric("Devices whose median remaining life is at most `upto` seconds", "upto"),
    "alerts_open": Metric("Alert episodes that have not cleared", "kind"),
    "units": Metric("Units by health", "health"),
    "units_by_limit_date": Metric("Units that may reach their limit (P10) within `upto` seconds", "upto"),
    "units_by_cleaning_date": Metric("Units that must be cleaned within `upto` seconds", "upto"),
    "units_to_service": Metric("Units with devices to replace at the next visit"),
    "devices_to_replace": Metric("Devices that units' outlooks list to replace at the next visit"),
    "lots_standing_out": Metric("Lots that wear faster or run hotter than their peers", "finding"),
    "sites_standing_out": Metric("Sites that wear faster or run hotter than their peers", "finding"),
    "led_types": Metric("LED part numbers by where their model came from: learned, sent or generic", "source"),
    "lives_followed": Metric("Lives of LEDs whose paths the learner holds"),
    "lives_studied": Metric("Lives of LEDs that the last studies rested on"),
    "parts": Metric("Parts by the source of their date: forecast, announced, ended or withheld", "source"),
    "parts_at_risk": Metric("Parts whose LTB date is within their lead time"),
    "parts_short": Metric("Parts whose stock and orders do not reach the end of support"),
    "plans": Metric("Plans by urgency", "urgency"),
    "bom_parts": Metric("Parts that are in a product's BOM, by life cycle", "lifecycle"),
    "products": Metric("Products by the urgency of their most urgent part", "urgency"),
    "redesigns_by_start_date": Metric("Advised redesigns that must start within `upto` seconds", "upto"),
    "redesign_saving": Metric("What the advised redesigns save against going part by part, in your currency"),
    "cases": Metric("Cases, open or decided", "state"),
    "model_timestamp_seconds": Metric("When the light, ltb or resolution model in use took effect", "model"),
}
