// The catalog's last-time-buy dates.
"use strict";

const LONGEST_TAIL_YEARS = 15; // longer intervals fade out, which leaves room for the dates that call for action

function yearsAxis(rows) {
  const now = Math.floor(yearOf(data.today));
  const ahead = rows.filter((row) => row.source !== "ended" && row.ltb_date);
  const dated = ahead.length > 0 ? ahead : rows.filter((row) => row.ltb_date);
  const least = Math.min(now, ...dated.map((row) => yearOf(row.earliest ?? row.ltb_date)));
  const last = (field) => nearlyLargest(dated.map((row) => yearOf(row[field])));
  return axisOver(least, Math.max(now, last("ltb_date"), Math.min(last("latest"), now + LONGEST_TAIL_YEARS)), String);
}

/** What can still be bought comes first, after the last buys with no date. */
function buyingOrder(part) {
  if (part.source === "ended") return 2;
  return part.stage === "last_buy" && !part.ltb_date ? 0 : 1;
}

function partDetail(part, row) {
  const chances = { "1 year": part.chance_1y, "2 years": part.chance_2y, "5 years": part.chance_5y };
  const interval = between(part.earliest, part.latest, day);
  return {
    summary: [
      heading(part.part_number, row.states, part.manufacturer, part.family, part.status),
      facts(["Last-time buy", day(part.ltb_date), interval && `80% interval: ${interval}`]),
      el("p", {}, part.reason),
      alertNotes(rowsWith("alerts", "part_number", row.key).filter((alert) => alert.kind.startsWith("ltb_"))),
    ],
    more: [
      part.source === "forecast" && bars("Chance of an LTB within", chances, percent, 1),
      bullets("What moves the forecast", part.drivers),
      bullets(
        "Similar parts with a known date",
        part.similar_parts?.map((other) => link("ltb", other)),
      ),
      related(row.key),
    ],
  };
}

VIEWS.ltb = {
  title: "LTB dates",
  many: "parts",
  empty: "Last-time-buy dates come from your catalog. To send it: fadecast send parts FILE",
  fields: { may_end_from: (row) => (row.source === "ended" ? null : (row.earliest ?? row.ltb_date)) },
  states: (row) => [row.source],
  tiles: ["announced", "forecast", "withheld", "ended"],
  search: ["part_number", "manufacturer", "family"],
  due: { label: "May end by", field: "may_end_from" },
  // The soonest first, and of what has ended, the most recent.
  rank: [buyingOrder, (row) => row.ltb_date && yearOf(row.ltb_date) * (row.source === "ended" ? -1 : 1)],
  unexported: ["key", "may_end_from", "states"],
  columns: [
    keyColumn("Part"),
    nameColumn("Family", "family"),
    wordColumn("Life cycle", "stage"),
    stateColumn("Source", "source"),
    { title: "LTB date", field: "ltb_date", show: day },
    {
      legend: "Bars: the 80% interval",
      axis: yearsAxis,
      interval: (row) => [
        ...[row.earliest, row.ltb_date, row.latest].map(yearOf),
        row.source === "forecast" ? "" : toneOf(row.source),
      ],
    },
  ],
  detail: partDetail,
};
