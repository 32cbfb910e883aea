// The next visit: what to clean, replace, check and bring, for everything to last until a date.
//
// A report that was given a date has the lines of `fadecast light visit`. Otherwise the date can be chosen here.
"use strict";

const USUAL_VISIT_DAYS = 180;
const VISIT_FIELDS = ["site", "unit_id", "action", "part_number", "quantity", "devices", "reason"];
const MOST_NAMED_ON_SCREEN = 24;
const ACTIONS = ["clean", "replace", "check", "bring"];

const hasPlannedVisit = () => "planned_visit" in data.tables;

/** Unless another is chosen, the date that the units' lists of replacements are for. */
function visitDate() {
  if (hasPlannedVisit()) return data.report.visit_until;
  const untils = column(rowsOf("units"), "until")
    .filter((until) => until > data.today)
    .sort();
  return state.due || (untils[0] ?? daysAfter(data.today, USUAL_VISIT_DAYS));
}

function visitTable() {
  const until = visitDate();
  const lines = hasPlannedVisit() ? rowsOf("planned_visit") : linesFromDates(until);
  const fields = (line) => Object.fromEntries(VISIT_FIELDS.map((name) => [name, line[name] ?? null]));
  return asTable(lines.map((line, place) => ({ line: place + 1, ...fields(line), until })));
}

function deviceList(ids) {
  if (isPrinting()) return separated(ids.map(named), ", ");
  const links = ids.slice(0, MOST_NAMED_ON_SCREEN).map((id) => link("forecasts", id));
  return [
    separated(links, ", "),
    ids.length > links.length && ` and ${whole(ids.length - links.length)} more, on paper and in the export`,
  ];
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
    nameColumn("Site", "site", "optional"),
    { title: "Unit", field: "unit_id", style: "optional", show: (unit) => (unit ? link("units", unit) : NONE) },
    stateColumn("Action", "action"),
    numberColumn("Number", "quantity"),
    nameColumn("Part", "part_number", "optional"),
    { title: "Devices", field: "devices", style: "prose", show: (ids) => deviceList(ids ?? []) },
    proseColumn("Why", "reason"),
  ],
};
