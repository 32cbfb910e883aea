// Products: the health of each one's BOM, and the date on which a redesign costs least.
"use strict";

const LIFECYCLES = ["ended", "last_buy", "declining", "unknown", "active"];
const URGENCIES = ["urgent", "soon", "unknown", "later", "none"];

const countsIn = (order, counts) => order.map((name) => [name, counts?.[name] ?? 0]).filter(([, count]) => count > 0);

function healthStrip(product) {
  const piece = ([name, count]) =>
    el("i", { class: toneOf(name), style: `flex: ${count}`, title: `${words(name)}: ${whole(count)}` }, whole(count));
  return el("div", { class: "strip" }, countsIn(LIFECYCLES, product.lifecycles).map(piece));
}

function costChart(product) {
  const [dates, costs] = ["redesign_date", "cost"].map((name) => column(product.curve, name));
  const hovertemplate = "%{y:,.0f} on %{x|%Y-%m-%d}";
  const traces = [curve("Redesign", dates, costs, hovertemplate)];
  if (product.redesign_date)
    traces.push(
      points("Advised", [product.redesign_date], [product.cost], hovertemplate, { size: 11, color: colour("good") }),
    );
  const alone = product.cost_part_by_part;
  return {
    traces,
    shapes: alone == null ? [] : [rule("Part by part", "warn", { y: alone })],
    xaxis: { type: "date", title: { text: "Date on which the redesign is qualified" } },
    yaxis: { title: { text: "Expected cost", standoff: 8 }, tickformat: ",", autorangeoptions: { include: alone } },
  };
}

function productDetail(product, row) {
  const shares = (title, order, counts) =>
    section(
      title,
      countsIn(order, counts).map(([name, count]) =>
        bar(words(name), count / product.parts, whole(count), toneOf(name)),
      ),
    );
  return {
    summary: [
      heading(
        product.product,
        row.states,
        counted(product.parts, "part"),
        product.support_until && `supported until ${product.support_until}`,
      ),
      facts(
        [
          "Redesign",
          product.redesign_date ?? "None",
          product.redesign_cost != null && `One-off ${whole(product.redesign_cost)}`,
        ],
        product.start_by && ["Start by", deadline(product.start_by)],
        product.cost != null && [
          "Expected cost",
          whole(product.cost),
          `For ${counted(product.costed_parts, "part")} at risk`,
        ],
        product.saving != null && ["Saving", whole(product.saving), `Against ${whole(product.cost_part_by_part)}`],
      ),
      product.reason && callout(product.redesign_date ? "info" : "quiet", product.reason),
    ],
    chart: product.curve?.length > 0 && (() => costChart(product)),
    more: [
      section(
        "The redesign replaces",
        separated(
          (product.redesign_parts ?? []).map((part) => link("plans", part)),
          ", ",
        ),
      ),
      shares("Parts by life cycle", LIFECYCLES, product.lifecycles),
      shares("Parts by urgency", URGENCIES, product.urgencies),
      section("Not given", product.missing?.join(", ")),
      linkLine(hasView("plans") && linkTo({ tab: "plans", product: product.product }, "List the plans of its parts")),
    ],
  };
}

VIEWS.redesigns = {
  title: "Products",
  many: "products",
  empty: "A product appears with its BOM. To send one: fadecast send bom FILE",
  fields: { urgent_parts: (row) => row.urgencies?.urgent ?? 0 },
  states: (row) => [row.urgent_parts > 0 && "has_urgent_parts", row.redesign_date && "redesign_pays"],
  tiles: ["has_urgent_parts", "redesign_pays"],
  search: ["product"],
  due: { label: "Start by", field: "start_by" },
  rank: [(row) => -row.urgent_parts, (row) => row.start_by],
  note: () => LIFECYCLES.map((name) => el("span", { class: `swatch minor ${toneOf(name)}` }, words(name))),
  columns: [
    keyColumn("Product"),
    { title: "Parts by life cycle", field: "parts", style: "minor wide", show: (_, row) => healthStrip(row) },
    numberColumn("Urgent", "urgent_parts"),
    { title: "Start by", field: "start_by", show: deadline },
    { title: "Redesign", field: "redesign_date", style: "minor", show: day },
    numberColumn("Cost", "cost", whole, "minor"),
    numberColumn("Saving", "saving", whole, "minor"),
  ],
  detail: productDetail,
};
