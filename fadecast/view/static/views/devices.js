// The fleet: a row for each device.
"use strict";

const SOON_DAYS = 31;
const DOUBTS = new Map(
  Object.entries({
    baseline_estimated: "It was first seen in mid-life, so its output when new is a guess. Send output_when_new.",
    baseline_suspect: "Its first reading, against which the others are measured, was out of line with the next.",
    hours_suspect: "Its hour meter went back or leapt.",
    time_suspect: "Its clock went back or leapt, so its dates follow the hour meter.",
    side_value_suspect: "Its last temperature, current or time was wrong or out of line, and was not used.",
    outside_trained_range: "It runs at a temperature or current that the model has not seen.",
    awaiting_reading: "It has a new LED, of which no reading has come yet.",
  }),
);

const isWorn = (device) => device.health === "below_threshold" || device.remaining_hours_p50 === 0;
const isDueNow = (device) => isWorn(device) || device.remaining_hours_p10 === 0;

/** It has a 10% chance to be under its threshold within the month. Without dates, it may run all the time. */
function isDueSoon(device) {
  const soon = remembered("soon", () => daysAfter(data.today, SOON_DAYS));
  return device.replace_by ? device.replace_by <= soon : (device.remaining_hours_p10 ?? Infinity) <= 24 * SOON_DAYS;
}

/** A silent device publishes no forecast, so only its alert tells. It stays as worn as it was last seen. */
function deviceStates(device) {
  const silent = remembered("silent", () => new Set(column(rowsWith("alerts", "kind", "device_silent"), "device_id")));
  const { health } = device;
  const states = [
    health !== "healthy" && health,
    health !== "below_threshold" && health !== "near_threshold" && isDueSoon(device) && "due_soon",
    silent.has(device.key) && "silent",
  ];
  return states.some((name) => name) ? states : [health];
}

function replaceBy(device) {
  if (isDueNow(device)) return el("span", { class: "late" }, "Now");
  return dateOrHours(device.threshold_date_p10, device.remaining_hours_p10);
}

function outputWithDoubt(share, device) {
  const doubts = (device.flags ?? []).filter((flag) => DOUBTS.has(flag)).map((flag) => DOUBTS.get(flag));
  return [doubts.length > 0 && el("abbr", { title: doubts.join(" ") }, "?"), percent(share, 1)];
}

function deviceDetail(device, row) {
  const start = device.chart.start_hours;
  const median = !isWorn(device) && device.threshold_date_p50;
  const isDimmed =
    device.delivered_output != null && percent(device.delivered_output, 1) !== percent(device.measured_output, 1);
  return {
    summary: [
      heading(
        device.device_id,
        row.states,
        device.site,
        device.unit_id && ["unit ", link("units", device.unit_id)],
        device.part_number,
        device.lot && ["lot ", link("lots", groupKey("lot", device), named(device.lot))],
        device.time && `read ${instant(device.time)}`,
      ),
      facts(
        ["Output", percent(device.measured_output, 1), `Threshold ${percent(device.threshold)}`],
        [
          "Remaining life",
          remainingLife(device),
          device.remaining_hours_p50 != null && between(device.remaining_hours_p10, device.remaining_hours_p90, whole),
        ],
        ["Replace by (P10)", replaceBy(device), median && `P50 ${median}`],
        [
          `Life ${device.life ?? 1}`,
          start == null ? "Age unknown" : `${hours(device.hours - start)} old`,
          start !== 0 && `Meter ${hours(device.hours)}`,
        ],
      ),
      isDimmed &&
        el(
          "p",
          {},
          `It delivers ${percent(device.delivered_output, 1)} of new, `,
          device.fouling_share
            ? `since fouling takes ${percent(device.fouling_share, 1)}.`
            : "at its present current and temperature.",
        ),
      (device.flags ?? []).map(
        (flag) => DOUBTS.has(flag) && callout("warn", el("strong", {}, "In doubt: "), DOUBTS.get(flag)),
      ),
      device.withheld && callout("quiet", el("strong", {}, "Withheld: "), device.withheld),
    ],
    chart: () => deviceChart(device),
    more: [
      alertNotes(rowsWith("alerts", "device_id", device.device_id)),
      related(device.part_number),
      smallPrint(
        separated([
          `Trusted for ${hours(device.trusted_hours)}`,
          `PC_p ${hours(device.pc_p_hours)}`,
          device.model_version && link("models", device.part_number ?? NO_PART, `Model ${device.model_version}`),
          device.model_version?.startsWith("generic") && "not trained on your LEDs",
          ...(device.flags ?? []).filter((flag) => !DOUBTS.has(flag)).map(words),
        ]),
      ),
    ],
  };
}

VIEWS.forecasts = {
  title: "Fleet",
  many: "devices",
  empty: "A device appears with its first reading. To send a file of them: fadecast send readings FILE",
  fields: {
    // One that is due now has been so at least since it was last read.
    replace_by: (row) => (isDueNow(row) ? [row.time?.slice(0, 10), data.today].sort()[0] : row.threshold_date_p10),
  },
  states: deviceStates,
  tiles: [
    "below_threshold",
    "low_output",
    "needs_cleaning",
    "near_threshold",
    "due_soon",
    "untrusted",
    "silent",
    "healthy",
  ],
  search: ["device_id", "part_number", "site", "unit_id", "lot"],
  filters: ["site", "part", "lot", "unit"],
  due: { label: "Due by", field: "replace_by" },
  rank: [(row) => row.remaining_hours_p50, (row) => row.remaining_hours_p10, (row) => row.measured_output],
  columns: [
    keyColumn("Device"),
    nameColumn("Site", "site"),
    stateColumn("Health", "health"),
    { title: "Output", field: "measured_output", style: "number minor", show: outputWithDoubt },
    { title: "Replace by", field: "replace_by", show: (_, row) => replaceBy(row) },
    ...LIFE_COLUMNS,
  ],
  detail: deviceDetail,
};
