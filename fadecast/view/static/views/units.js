// Units: reactors and lamp heads, each the sum of its devices.
"use strict";

const MOST_MEMBER_BARS = 24;
const UNIT_DOUBTS = new Map(
  Object.entries({
    far_extrapolation: "Its end lies far beyond the hours that have been seen.",
    young_devices: "Some of its devices have too few readings for a forecast of their own.",
    baselines_missing: "Only some of its devices give their output when new.",
    baseline_estimated: "Some of its devices were first seen in mid-life, so their output when new is a guess.",
    devices_behind: "Some of its devices were last read over a month before the others.",
  }),
);

const lasting = (unit) => (unit.until ? `until ${unit.until}` : "for the service interval");
const isUnderLimit = (unit) => unit.health === "below_limit" || unit.health === "needs_cleaning";

function serviceBy(unit) {
  if (isUnderLimit(unit)) return el("span", { class: "late" }, "Now");
  return dateOrHours(unit.service_by, unit.remaining_hours_p10);
}

function unitAdvice(unit) {
  const until = lasting(unit);
  const more = unit.replace_count - (unit.replace?.length ?? 0);
  const listed = separated(
    (unit.replace ?? []).map((id) => link("forecasts", id)),
    ", ",
  );
  return [
    unit.clean_within_hours != null &&
      callout(
        "warn",
        el("strong", {}, "Clean it "),
        unit.clean_within_hours === 0
          ? "now"
          : unit.clean_by
            ? `by ${unit.clean_by}`
            : `within ${hours(unit.clean_within_hours)}`,
        `, before fouling alone takes it under its limit. `,
        `Clean, it would deliver ${percent(unit.output_if_cleaned, 1)} today.`,
      ),
    unit.replace_count > 0 &&
      callout(
        "bad",
        el("strong", {}, `Replace ${counted(unit.replace_count, "LED")}`),
        ` to last ${until}: `,
        listed,
        more > 0 && ` and ${whole(more)} more`,
        ".",
      ),
    unit.replace_count === 0 && unit.replacing_suffices && callout("good", `It needs no new LED to last ${until}.`),
    unit.replacing_suffices === false && callout("bad", `Even with new LEDs it may not last ${until}.`),
  ];
}

function unitDetail(unit, row) {
  const members = sortedBy(rowsWith("forecasts", "unit_id", unit.unit_id), [(device) => device.measured_output]);
  const memberBar = (device) =>
    bar(
      link("forecasts", device.key),
      device.measured_output,
      percent(device.measured_output, 1),
      unit.replace?.includes(device.key) ? "bad" : "",
    );
  return {
    summary: [
      heading(
        unit.unit_id,
        row.states,
        unit.site,
        counted(unit.devices, "device"),
        unit.time && `read ${instant(unit.time)}`,
      ),
      facts(
        ["Delivers", percent(unit.output, 1), `Limit ${percent(unit.limit, 1)}`],
        unit.irradiance != null && [
          "In its sensors' unit",
          `${unit.irradiance}`,
          unit.irradiance_limit && `Limit ${unit.irradiance_limit}`,
        ],
        [
          "Life if kept clean",
          remainingLife(unit),
          unit.remaining_hours_p50 != null && between(unit.remaining_hours_p10, unit.remaining_hours_p90, whole),
        ],
        [
          "Service by",
          serviceBy(row),
          unit.remaining_hours_p50 > 0 && unit.limit_date_p50 && `Worn ≈ ${unit.limit_date_p50}`,
        ],
      ),
      unitAdvice(unit),
      (unit.flags ?? []).map(
        (flag) => UNIT_DOUBTS.has(flag) && callout("warn", el("strong", {}, "In doubt: "), UNIT_DOUBTS.get(flag)),
      ),
      unit.withheld && callout("quiet", el("strong", {}, "Withheld: "), unit.withheld),
    ],
    more: [
      section(
        "The output that wear has left its LEDs, the weakest first",
        members.slice(0, MOST_MEMBER_BARS).map(memberBar),
      ),
      alertNotes(rowsWith("alerts", "unit_id", unit.unit_id).filter((alert) => !alert.device_id)),
      linkLine(
        members.length > 0 &&
          linkTo({ tab: "forecasts", unit: unit.unit_id }, `List its ${counted(members.length, "device")}`),
      ),
    ],
  };
}

VIEWS.units = {
  title: "Units",
  many: "units",
  empty: "A unit is a reactor or a lamp head. It appears when its devices' readings have a unit_id.",
  fields: {
    // The first day on which it may be under its limit, through wear or through fouling.
    service_by: (row) =>
      [row.limit_date_p10, row.clean_by, isUnderLimit(row) && data.today].filter((date) => date).sort()[0] ?? null,
  },
  states: (row) => [
    row.health === "healthy" && row.service_by <= daysAfter(data.today, SOON_DAYS) && row.service_by
      ? "due_soon"
      : row.health,
  ],
  tiles: ["below_limit", "needs_cleaning", "near_limit", "due_soon", "unknown", "healthy"],
  search: ["unit_id", "site"],
  filters: ["site"],
  due: { label: "Due by", field: "service_by" },
  rank: [(row) => row.service_by, (row) => row.remaining_hours_p50],
  columns: [
    keyColumn("Unit"),
    nameColumn("Site", "site"),
    stateColumn("Health", "health"),
    numberColumn("Delivers", "output", (share) => percent(share, 1), "minor"),
    { title: "Service by", field: "service_by", show: (_, row) => serviceBy(row) },
    numberColumn("Replace", "replace_count", whole, "minor"),
    ...LIFE_COLUMNS,
  ],
  detail: unitDetail,
};
