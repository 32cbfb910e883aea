// Lots and sites, each against its peers.
//
// A report has every comparison. The topics carry only those that raised an alert.
"use strict";

const MOST_DOTS = 1000; // of each kind, on the chart

/** Makers use the same date codes, so a lot belongs to its part. */
const groupKey = (kind, { site, lot, part_number }) =>
  kind === "lot" ? `lot/${part_number ?? ""}/${lot}` : `site/${site}`;
const groupOfAlert = (alert) => groupKey(alert.lot ? "lot" : "site", alert);
const groupAlerts = () =>
  remembered("group alerts", () =>
    Map.groupBy(
      ["wears_fast", "runs_hot"].flatMap((kind) => rowsWith("alerts", "kind", kind)),
      groupOfAlert,
    ),
  );

const groupMembers = () =>
  remembered(
    "group members",
    () =>
      new Map(
        ["lot", "site"].flatMap((kind) => [
          ...Map.groupBy(
            rowsOf("forecasts").filter((device) => device[kind]),
            (device) => groupKey(kind, device),
          ),
        ]),
      ),
  );

function comparisonFromAlerts(key) {
  const alerts = groupAlerts().get(key) ?? [];
  const [fast, hot] = ["wears_fast", "runs_hot"].map((kind) => alerts.find((alert) => alert.kind === kind));
  return {
    findings: column(alerts, "kind"),
    or_site: alerts.find((alert) => alert.lot)?.site,
    wear_factor: fast?.factor,
    wear_factor_low: fast?.factor_low,
    wear_factor_high: fast?.factor_high,
    heat_factor: hot?.factor,
  };
}

function median(values) {
  const sorted = Float64Array.from(values).sort();
  const middle = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  return Number(middle.toFixed(4));
}

/** Only a comparison can clear a group. The lack of an alert does not say that there has been one. */
function groupStates(group) {
  if (group.findings.length > 0) return group.findings;
  if (group.withheld) return ["withheld"];
  return [group.wear_factor == null ? "no_alert" : "no_finding"];
}

function groupsTable() {
  const keyOf = (group) => groupKey(group.kind, { [group.kind]: group.name, part_number: group.part_number });
  const compared = new Map(rowsOf("compared_groups").map((group) => [keyOf(group), group]));
  return asTable(
    [...groupMembers()].map(([group, devices]) => {
      const kind = group.split("/")[0];
      const comparison = compared.get(group) ?? comparisonFromAlerts(group);
      const figures = [
        "or_site",
        "wear_factor",
        "wear_factor_low",
        "wear_factor_high",
        "hotter_c",
        "heat_factor",
        "withheld",
      ];
      return {
        group,
        kind,
        name: devices[0][kind],
        part_number: kind === "lot" ? devices[0].part_number : null,
        devices: devices.length,
        below_threshold: devices.filter(isWorn).length,
        median_output: median(column(devices, "measured_output")),
        findings: comparison.findings,
        ...Object.fromEntries(figures.map((name) => [name, comparison[name] ?? null])),
      };
    }),
  );
}

function groupChart(group) {
  const members = new Set(groupMembers().get(group.key));
  const parts = new Set(column([...members], "part_number"));
  const peers = rowsOf("forecasts").filter((device) => parts.has(device.part_number) && !members.has(device));
  const dots = (name, devices, marker) => {
    const some = devices.filter((_, place) => place % Math.ceil(devices.length / MOST_DOTS) === 0);
    return points(name, column(some, "hours"), column(some, "measured_output"), OUTPUT_AT_HOURS, marker);
  };
  const traces = [
    dots("Others of the same part", peers, { size: 6, color: colour("muted"), opacity: 0.4 }),
    dots(`The devices of this ${group.kind}`, [...members], { size: 7, color: colour("accent") }),
  ];
  return { traces, xaxis: { ...HOURS_AXIS, rangemode: "tozero" }, yaxis: OUTPUT_AXIS };
}

function groupDetail(group) {
  const interval = between(group.wear_factor_low, group.wear_factor_high, (factor) => factor.toFixed(2));
  const devices = { tab: "forecasts", [group.kind]: group.name, part: group.part_number };
  return {
    summary: [
      heading(group.name, group.states, words(group.kind), group.part_number, counted(group.devices, "device")),
      facts(
        group.wear_factor != null && [
          data.report ? "Wear" : "Wear, when found",
          times(group.wear_factor),
          interval && `${interval}, at like stress`,
        ],
        group.hotter_c != null && [
          "Against its peers",
          `${group.hotter_c > 0 ? "+" : ""}${group.hotter_c.toFixed(1)} °C`,
        ],
        group.heat_factor != null && ["Wear from heat", times(group.heat_factor), !data.report && "When found"],
        ["Below threshold", whole(group.below_threshold), `Median output ${percent(group.median_output, 1)}`],
      ),
      group.or_site &&
        callout(
          "warn",
          "The readings cannot tell this lot from the site ",
          named(group.or_site),
          ", so the cause may be either.",
        ),
      group.withheld && callout("quiet", el("strong", {}, "Withheld: "), group.withheld),
      group.states.includes("no_alert") &&
        callout("quiet", "It has raised no alert. For its figures against its peers, run fadecast light lots."),
      alertNotes(groupAlerts().get(group.key) ?? []),
    ],
    chart: () => groupChart(group),
    more: [
      smallPrint(
        "Each dot is a device as last read. The chart does not allow for heat and current, as the findings do.",
      ),
      linkLine(linkTo(devices, `List its ${counted(group.devices, "device")}`)),
    ],
  };
}

VIEWS.lots = {
  title: "Lots and sites",
  many: "lots and sites",
  empty: "Lots and sites appear when readings have a lot or a site.",
  make: groupsTable,
  needs: () => "compared_groups" in data.tables,
  hasNoMessages: true,
  states: groupStates,
  tiles: ["wears_fast", "runs_hot", "withheld", "no_finding", "no_alert"],
  search: ["name", "part_number", "kind"],
  rank: [(row) => -row.findings.length, (row) => row.wear_factor && -row.wear_factor, (row) => row.median_output],
  note: () => !data.report && "A finding's figures are those with which its alert was raised",
  unexported: ["group", "states"],
  columns: [
    { title: "Lot or site", field: "key", show: (key, row) => rowLink(key, [`${words(row.kind)} `, named(row.name)]) },
    nameColumn("Part", "part_number"),
    stateColumn("Finding", "findings"),
    numberColumn("Devices", "devices"),
    numberColumn("Worn out", "below_threshold", whole, "minor"),
    numberColumn("Hotter by", "hotter_c", (excess) => (excess == null ? NONE : `${excess.toFixed(1)} °C`), "minor"),
    numberColumn("Wear", "wear_factor", times, "minor"),
    {
      legend: "Bars: wear against peers, 90% interval",
      axis: (rows) =>
        axisOver(0, Math.max(2, ...rows.map((row) => row.wear_factor_high ?? 0)), (factor) => `${factor}×`, 4),
      interval: (row) => [
        row.wear_factor_low,
        row.wear_factor,
        row.wear_factor_high,
        row.findings.includes("wears_fast") ? "bad" : "",
      ],
    },
  ],
  detail: groupDetail,
};
