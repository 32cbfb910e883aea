// The panel beside a table.
//
// A view's `detail` takes the whole message and its row, or the row twice where the view `hasNoMessages`. It gives the
// `summary` that goes above the chart, a function that describes the `chart`, and `more` that goes below.
"use strict";

let panelRequests = 0;

function showPanel({ summary, chart, more }) {
  update("summary", summary);
  update("more", more);
  byId("chart").hidden = !chart;
}

async function renderPanel(view) {
  const request = ++panelRequests;
  const { tab, key } = state;
  const say = (text) => showPanel({ summary: el("p", { class: "empty" }, text) });
  byId("back").href = addressOf({ ...state, key: "" });
  const row = rowsOf(tab).find((other) => other.key === key);
  if (!row) return say(key ? ["Nothing is known here of ", named(key), "."] : "Nothing is chosen.");
  try {
    const message = view.hasNoMessages ? row : await messageOf(tab, row);
    if (request !== panelRequests) return;
    if (!message) return say([named(key), " has just been removed."]);
    const detail = view.detail(message, row);
    showPanel(detail);
    if (!detail.chart) return;
    await loadPlotly();
    if (request === panelRequests)
      await drawChart(byId("chart"), detail.chart, JSON.stringify([tab, key, message.life]));
  } catch (error) {
    if (!(error instanceof NoAnswer)) throw error;
    if (request === panelRequests) showPanel({ summary: offlineSummary(view, row) });
  }
}

/** What the table knows of a row. */
function offlineSummary(view, row) {
  const known = columnsOf(view).filter(({ field, style }) => field && field !== "key" && style !== "states");
  return [
    heading(row.key, row.states),
    facts(...known.map(({ title, field, show }) => [title, show(row[field], row)])),
    callout("warn", "This is what the page last heard. The rest will show by itself once fadecast view answers again."),
  ];
}

/** Links to what the other views know of a part. */
function related(part) {
  const kinds = { ltb: "LTB date", plans: "Plan", resolutions: "Case" };
  const links = Object.entries(kinds).map(([tab, name]) => {
    const [row] = tab === state.tab ? [] : rowsWith(tab, tab === "resolutions" ? "part_number" : "key", part);
    return row && link(tab, row.key, [`${name} for `, named(part)]);
  });
  return linkLine(...links);
}

const linkLine = (...links) => links.some((each) => each) && el("p", { class: "links" }, separated(links));
const ruledOut = (reasons) =>
  bullets(
    "Ruled out",
    present(reasons).map(([name, why]) => `${words(name)}: ${why}`),
  );
