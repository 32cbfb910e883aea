// The next visit: what to clean, replace, check and bring, for everything to last until a date.
//
// A report that was given a date has the lines of `fadecast light visit`. Otherwise they are read off the dates that
// the devices and the units have published, so that the date can be changed here.
"use strict";

const USUAL_VISIT_DAYS = 180;
const CLEANED_FROM = 0.05; // the share of its output that fouling takes
const MOST_NAMED_ON_SCREEN = 24;
const ACTIONS = ["clean", "replace", "check", "bring"];

const hasPlannedVisit = () => "planned_visit" in data.tables;

/** Unless another is chosen, the date that the units' lists of replacements are for. */
function visitDate() {
  if (hasPlannedVisit()) return data.report.visit_until;
  const untils = column(rowsOf("units"), "until").filter((until) => until > data.today).sort();
  return state.due || (untils[0] ?? daysAfter(data.today, USUAL_VISIT_DAYS));
}

const visitLine = ({ site, unit_id, action, part_number, quantity, devices = [], reason }) =>
  ({ site, unit_id: unit_id ?? null, action, part_number: part_number ?? null, quantity: quantity ?? (devices.length || 1), devices, reason });

function unitLines(unit, date) {
  const line = (action, reason, more) => visitLine({ site: unit.site, unit_id: unit.unit_id, action, reason, ...more });
  const lines = [];
  if (unit.health === "needs_cleaning" || (unit.clean_by && unit.clean_by <= date) || unit.output < unit.output_if_cleaned * (1 - CLEANED_FROM)) {
    lines.push(line("clean", `It delivers ${percent(unit.output, 1)} of new, and would deliver ${percent(unit.output_if_cleaned, 1)} if clean`));
  }
  const isDue = unit.health === "below_limit" || (unit.limit_date_p10 && unit.limit_date_p10 <= date);
  if (!isDue) {
    const isUndated = unit.remaining_hours_p10 != null ? !unit.limit_date_p10 : unit.replace_count == null;
    return isUndated ? [...lines, line("check", `It has no date: ${unit.withheld ?? "its readings have no time"}`)] : lines;
  }
  const reason = `For it to last ${unit.until ? `until ${unit.until}` : "for the service interval"}. Its limit is ${percent(unit.limit, 1)}`;
  for (const [part_number, devices] of Map.groupBy(unit.replace ?? [], (id) => rowOf("forecasts", id)?.part_number ?? null)) {
    lines.push(line("replace", reason, { part_number, devices }));
  }
  const unnamed = unit.replace_count - (unit.replace?.length ?? 0);
  if (unnamed > 0) lines.push(line("replace", "The next weakest of its LEDs", { quantity: unnamed }));
  if (unit.replacing_suffices === false) lines.push(line("check", "Even with new LEDs it may not last: visit sooner"));
  else if (!(unit.until >= date)) lines.push(line("check", `It may need new LEDs after ${unit.until ?? "that"}. For those, run fadecast light visit --by ${date}`));
  return lines;
}

/** For the devices of one part at one site that are in no unit. */
function deviceLines(devices, date) {
  const isLikely = (device) => isWorn(device) || (device.threshold_date_p50 && device.threshold_date_p50 <= date);
  const lists = [
    ["clean", (device) => device.health === "needs_cleaning" || device.fouling_share >= CLEANED_FROM, "Fouling takes a part of their output"],
    ["replace", isLikely, "Likely to be under the threshold by then"],
    ["check", (device) => device.replace_by && device.replace_by <= date && !isLikely(device), "May be under the threshold by then", true],
    ["check", (device) => !device.replace_by && !/^no crossing/.test(device.withheld), "No date: too few readings, or no times"],
  ];
  const { site, part_number } = devices[0];
  return lists.flatMap(([action, holds, reason, mayNeedSpares]) => {
    const chosen = column(devices.filter(holds), "key").sort();
    return chosen.length > 0 ? [{ ...visitLine({ site, part_number, action, devices: chosen, reason }), mayNeedSpares }] : [];
  });
}

function spareLines(site, lines) {
  const needing = lines.filter((line) => line.action === "replace" || line.mayNeedSpares);
  return [...Map.groupBy(needing, (line) => line.part_number)].map(([part_number, own]) => {
    const [listed, doubtful] = ["replace", "check"].map((action) => own.reduce((sum, line) => sum + (line.action === action) * line.quantity, 0));
    const reason = `For ${whole(listed)} to replace${doubtful ? `, and ${whole(doubtful)} that may be due` : ""}`;
    return visitLine({ site, part_number, action: "bring", quantity: listed + doubtful, reason });
  });
}

function linesFromDates(date) {
  const unitsAt = groupedBy("units", "site");
  const units = new Set(column(rowsOf("units"), "key"));
  const aloneAt = Map.groupBy(rowsOf("forecasts").filter((device) => !units.has(device.unit_id)), (device) => device.site);
  const sites = sortedBy([...new Set([...unitsAt.keys(), ...aloneAt.keys()])], [(site) => site]);
  return sites.flatMap((site) => {
    const lines = [
      ...sortedBy(unitsAt.get(site) ?? [], [(unit) => unit.key]).flatMap((unit) => unitLines(unit, date)),
      ...[...Map.groupBy(aloneAt.get(site) ?? [], (device) => device.part_number).values()].flatMap((devices) => deviceLines(devices, date)),
    ];
    return [...lines, ...spareLines(site, lines)];
  });
}

function visitTable() {
  const until = visitDate();
  const lines = hasPlannedVisit() ? rowsOf("planned_visit") : linesFromDates(until);
  return asTable(lines.map((line, place) => ({ line: place + 1, ...visitLine(line), until })));
}

function deviceList(ids) {
  if (isPrinting()) return separated(ids.map(named), ", ");
  const links = ids.slice(0, MOST_NAMED_ON_SCREEN).map((id) => link("forecasts", id));
  return [separated(links, ", "), ids.length > links.length && ` and ${whole(ids.length - links.length)} more, on paper and in the export`];
}

VIEWS.visit = {
  title: "Next visit",
  many: "lines",
  empty: "The list for the next visit appears with the first devices.",
  make: visitTable,
  needs: () => hasPlannedVisit() || "forecasts" in data.tables,
  hasSubjects: () => rowsOf("forecasts").length + rowsOf("units").length > 0,
  noMatch: "Nothing here needs cleaning or replacing by then.",
  note: () => !hasPlannedVisit() && "To size the spares for a service level, run fadecast light visit",
  states: (row) => [row.action],
  tiles: ACTIONS,
  search: ["site", "unit_id", "part_number", "devices"],
  filters: ["site"],
  due: { label: "To last until", date: visitDate, isFixed: hasPlannedVisit },
  rank: [(row) => row.line],
  unexported: ["line", "states"],
  columns: [
    nameColumn("Site", "site", "lead"),
    { title: "Unit", field: "unit_id", style: "optional", show: (unit) => (unit ? link("units", unit) : NONE) },
    stateColumn("Action", "action"),
    numberColumn("Number", "quantity"),
    nameColumn("Part", "part_number", "optional"),
    { title: "Devices", field: "devices", style: "prose", show: deviceList },
    proseColumn("Why", "reason"),
  ],
};
