// Open alerts. An alert's message is as old as the alert, so how things stand now is shown beside it.
"use strict";

const SEVERITIES = ["critical", "warning", "info"];

/** The view and the key of what an alert is about, and what to call it. */
function subjectOf(alert) {
  if (alert.device_id) return ["forecasts", alert.device_id, named(alert.device_id)];
  if (alert.unit_id) return ["units", alert.unit_id, ["Unit ", named(alert.unit_id)]];
  if (alert.lot || alert.site)
    return ["lots", groupOfAlert(alert), [alert.lot ? "Lot " : "Site ", named(alert.lot ?? alert.site)]];
  const part = alert.part_number ?? NO_PART;
  return [{ shortfall: "plans", model_outgrown: "models" }[alert.kind] ?? "ltb", part, named(part)];
}

function standingNow(alert) {
  const [tab, key] = subjectOf(alert);
  const row = tab !== "lots" && rowOf(tab, key);
  if (!row) return null;
  const left = row.remaining_hours_p50 != null && `${hours(row.remaining_hours_p50)} left`;
  const fouled = row.fouling_share > 0 && `fouling takes ${percent(row.fouling_share, 1)}`;
  if (alert.kind === "device_silent")
    return joined(row.time && `Last read ${instant(row.time)}`, `Output was ${percent(row.measured_output, 1)}`);
  if (tab === "forecasts") return joined(`Output ${percent(row.measured_output, 1)}`, fouled, left);
  if (tab === "units") return joined(`Delivers ${percent(row.output, 1)}`, left);
  if (tab === "ltb") return joined(words(row.source), row.ltb_date && `LTB ${row.ltb_date}`);
  if (tab === "plans")
    return joined(
      words(row.status),
      row.runs_out && `runs out ${row.runs_out}`,
      row.last_buy_quantity > 0 && `last buy ${whole(row.last_buy_quantity)}`,
    );
  return null;
}

function alertNotes(alerts) {
  return alerts.map((alert) => {
    const raised = joined(alert.time && day(alert.time), alert.hours != null && hours(alert.hours));
    const now = standingNow(alert);
    return callout(
      toneOf(alert.severity),
      el("strong", {}, words(alert.kind)),
      now && `. Now: ${now}`,
      el("small", {}, `When raised${raised && ` (${raised})`}: “${alert.message}”`),
    );
  });
}

VIEWS.alerts = {
  title: "Alerts",
  many: "open alerts",
  empty: "No device or part needs attention.",
  fields: { now: standingNow },
  states: (row) => [row.severity],
  tiles: SEVERITIES,
  search: ["device_id", "part_number", "site", "unit_id", "lot", "message"],
  filters: ["site"],
  rank: [(row) => placeIn(SEVERITIES, row.severity), (row) => row.time && -Date.parse(row.time)],
  unexported: ["state", "states"],
  columns: [
    { title: "About", field: "device_id", show: (_, row) => link(...subjectOf(row)) },
    stateColumn("Severity", "severity"),
    { title: "Alert", field: "kind", show: words },
    nameColumn("Site", "site"),
    proseColumn("Now", "now"),
    { title: "Raised", field: "time", style: "minor", show: instant },
    { title: "What it said when raised", field: "message", style: "prose muted", show: (text) => `“${text}”` },
  ],
};
