// Plans: what to buy of each part, and by when. A report also has the BOM rows that gave no part.
"use strict";

const QUARTERS_LISTED = 4;

const nonZero = (costs) => Object.fromEntries(present(costs).filter(([, cost]) => Math.round(cost) !== 0));
const isBomRow = (plan) => !plan.ltb_source && (plan.match === "rejected" || plan.match === "skipped");
const needsAction = (plan) => plan.status !== "covered";
const actBy = (plan) => (needsAction(plan) ? deadline(plan.act_by) : day(plan.act_by));

function planStates(plan) {
  if (isBomRow(plan)) return plan.match === "rejected" ? ["unplanned", "bom_row_rejected"] : ["bom_row_skipped"];
  const isOverdue = needsAction(plan) && plan.act_by && plan.act_by < data.today;
  const doubt = plan.match === "ambiguous" ? "match_in_doubt" : plan.ltb_source === "unlisted" && "not_in_catalog";
  return [plan.urgency === "urgent" && "urgent", plan.status, isOverdue && "overdue", doubt];
}

/** A forecast date is marked, since it may be years out. */
function ltbDate({ ltb_date: date, ltb_source: source }) {
  if (source === "ended") return date ? `Ended ${month(date)}` : "Ended";
  return source === "forecast" && date ? el("span", { title: "A forecast" }, `≈ ${month(date)}`) : day(date);
}

const urgency = (plan) => [
  plan.urgency === "none" ? NONE : words(plan.urgency),
  plan.lifecycle && el("small", { class: "muted" }, plan.lifecycle === "unknown" ? "No status" : words(plan.lifecycle)),
];

function productsInBrief({ used_in: used }) {
  const [first, ...others] = used?.split("; ") ?? [];
  return others.length > 1 ? `${first} and ${others.length} more` : used;
}

function planChart(plan) {
  const dates = column(plan.quarters, "until");
  const demand = (name, field, style) =>
    curve(name, dates, column(plan.quarters, field), "%{y:,.0f} by %{x|%Y-%m-%d}", style);
  const traces = [
    demand("Expected demand", "cumulative"),
    {
      ...demand(`At ${percent(plan.service_level)} service`, "cumulative_high", { width: 1, dash: "dot" }),
      fill: "tonexty",
      fillcolor: `${colour("accent")}22`,
    },
  ];
  const shapes = [rule("Stock and orders", "good", { y: plan.stock + plan.on_order })];
  if (plan.ltb_date && plan.ltb_date < dates.at(-1) && plan.ltb_source !== "ended")
    shapes.push(rule("LTB date", "warn", { x: plan.ltb_date }));
  if (plan.switch_date) shapes.push(rule("Switch", "info", { x: plan.switch_date }));
  return {
    traces,
    shapes,
    xaxis: { type: "date" },
    yaxis: { title: { text: "Units, cumulative", standoff: 8 }, tickformat: ",", rangemode: "tozero" },
  };
}

function planDetail(plan, row) {
  if (isBomRow(plan)) {
    return {
      summary: [
        heading(row.key, row.states, plan.manufacturer, plan.description),
        callout(toneOf(row.states.at(-1)), plan.reason),
      ],
    };
  }
  const soon = (plan.quarters ?? [])
    .slice(0, QUARTERS_LISTED)
    .map((quarter) => [`By ${quarter.until}`, quarter.cumulative_high]);
  const products = (plan.used_in?.split("; ") ?? []).map((product) => link("redesigns", product));
  return {
    summary: [
      heading(
        plan.part_number,
        row.states,
        plan.manufacturer,
        plan.description,
        plan.lifecycle_status,
        products.length > 0 && ["used in ", separated(products, ", ")],
      ),
      facts(
        ["Act by", actBy(plan), plan.order_by && `Order ${plan.order_by}`],
        [
          "LTB date",
          ltbDate(plan),
          plan.ltb_source === "announced" ? "Announced" : between(plan.ltb_earliest, plan.ltb_latest, month),
        ],
        [
          "Last buy",
          whole(plan.last_buy_quantity),
          plan.missing?.includes("stock") ? "Stock not given" : `${whole(plan.stock)} in stock`,
          plan.on_order > 0 && `${whole(plan.on_order)} on order`,
        ],
        ["Runs out", day(plan.runs_out), plan.runs_out_earliest && `At worst ${month(plan.runs_out_earliest)}`],
      ),
      callout(toneOf(plan.status), plan.reason),
      plan.match_reason && callout("warn", plan.match_reason),
    ],
    chart: plan.quarters?.length > 0 && (() => planChart(plan)),
    more: [
      bars("Cost of each resolution", plan.costs, whole),
      bars("What the cost is made of", nonZero(plan.breakdown), whole),
      bars(
        "How the cost moves if an input is a tenth higher, or the LTB a year earlier",
        nonZero(plan.sensitivity),
        whole,
      ),
      bars(`Units needed from today, at ${percent(plan.service_level)} service`, Object.fromEntries(soon), whole),
      bullets("Alternates", plan.alternates),
      ruledOut(plan.ruled_out),
      bullets("Assumed", plan.notes),
      section("Not given", plan.missing?.join(", ")),
      related(row.key),
      smallPrint(
        separated([
          plan.support_until && `Supported until ${plan.support_until}`,
          plan.devices > 0 && counted(plan.devices, "monitored device"),
          plan.decided_in && ["Decided in ", link("resolutions", plan.decided_in)],
        ]),
      ),
    ],
  };
}

VIEWS.plans = {
  title: "Plans",
  many: "plans",
  empty: "A part has a plan once it is on a BOM. To send one: fadecast send bom FILE",
  states: planStates,
  tiles: [
    "urgent",
    "short",
    "overdue",
    "watch",
    "unplanned",
    "covered",
    "match_in_doubt",
    "not_in_catalog",
    "bom_row_rejected",
    "bom_row_skipped",
  ],
  search: ["part_number", "mpn", "manufacturer", "description", "used_in"],
  filters: ["product", "lifecycle"],
  due: { label: "Act by", field: "act_by" },
  unexported: ["key"],
  rank: [(row) => row.position], // they come with the most urgent first
  columns: [
    {
      title: "Part, and its products",
      field: "key",
      show: (key, row) => [rowLink(key, named(key)), el("small", { class: "muted" }, named(productsInBrief(row)))],
    },
    { title: "Urgency", field: "position", style: "minor", show: (_, row) => urgency(row) },
    { title: "Status", field: "status", show: (status, row) => badge(isBomRow(row) ? row.states.at(-1) : status) },
    { title: "Act by", field: "act_by", show: (_, row) => actBy(row) },
    { title: "LTB date", field: "ltb_date", style: "minor", show: (_, row) => ltbDate(row) },
    numberColumn("Last buy", "last_buy_quantity", whole, "minor"),
    {
      title: "Resolution",
      field: "resolution",
      style: "minor prose",
      show: (resolution, row) => (isBomRow(row) ? row.reason.replace(/^Row \d+: /, "") : words(resolution)),
    },
  ],
  detail: planDetail,
};
