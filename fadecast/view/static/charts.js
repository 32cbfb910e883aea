// What all charts share. Plotly reads tags in any text, so no id or other text of the user's is ever given to it.
"use strict";

const PAPER_CHART = { width: 660, height: 300 }; // fits inside the margins of A4 and of Letter
const NARROW_CHART = 400;
const TWO_COLUMNS = { entrywidth: 0.49, entrywidthmode: "fraction" };
const OUTPUT_AT_HOURS = "%{y:.1%} at %{x:,.0f} h";
const HOURS_AXIS = { title: { text: "Operating hours" }, tickformat: ",", type: "linear" };
const OUTPUT_AXIS = { title: { text: "Relative output", standoff: 8 }, tickformat: ".1~%" };

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const column = (rows, name) => rows.map((row) => row[name]);
const isPrinting = () => document.documentElement.classList.contains("printing");

/** `describe` gives the traces, axes and shapes. Zoom and hidden traces last while `subject` stays the same. */
function drawChart(element, describe, subject) {
  element.redraw = () => drawChart(element, describe, subject);
  const { traces, xaxis, yaxis, shapes } = describe();
  const axis = { gridcolor: colour("line"), zeroline: false, automargin: true, ticklabelstandoff: 4 };
  const isNarrow = element.clientWidth < NARROW_CHART && !isPrinting();
  const layout = {
    ...(isPrinting() ? PAPER_CHART : { width: element.clientWidth, height: element.clientHeight }),
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis, ...(isNarrow && { title: {} }) },
    shapes,
    uirevision: subject,
    margin: { l: 10, r: 10, t: 10, b: 10 },
    font: { family: getComputedStyle(element).fontFamily, size: 12, color: colour("muted") },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    showlegend: true,
    legend: {
      orientation: "h",
      x: 0,
      y: 1.01,
      yanchor: "bottom",
      traceorder: "normal",
      font: { size: 11 },
      ...(isNarrow && TWO_COLUMNS),
    },
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger scrolls the page
  };
  chartSizes.observe(element);
  return Plotly.react(element, traces, layout, { displayModeBar: false });
}

function redrawCharts() {
  for (const element of document.querySelectorAll(".chart")) if (element.offsetParent) element.redraw?.();
}

/** Paper is light and narrow, whatever the screen is. */
function setPrinting(printing) {
  document.documentElement.classList.toggle("printing", printing);
  redrawCharts();
}

const chartSizes = new ResizeObserver((entries) => {
  if (
    entries.some(
      ({ target }) => target.layout?.width !== target.clientWidth || target.layout?.height !== target.clientHeight,
    )
  )
    redrawCharts();
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redrawCharts);
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));

const curve = (name, x, y, hovertemplate, style) => ({
  name,
  x,
  y,
  hovertemplate,
  mode: x.length > 1 ? "lines" : "markers",
  line: { width: 2.5, color: colour("accent"), ...style },
});

const points = (name, x, y, hovertemplate, marker) => ({ name, x, y, hovertemplate, mode: "markers", marker });

function band(name, x, low, high) {
  return {
    name,
    x: [...x, ...x.toReversed()],
    y: [...high, ...low.toReversed()],
    mode: "none",
    fill: "toself",
    fillcolor: `${colour("accent")}33`,
    hoverinfo: "skip",
  };
}

/** A line across the chart, or with `x` a line down it. */
function rule(name, tone, { x, y }) {
  const where =
    x != null ? { x0: x, x1: x, yref: "paper", y0: 0, y1: 1 } : { xref: "paper", x0: 0, x1: 1, y0: y, y1: y };
  return { type: "line", name, showlegend: true, ...where, line: { color: colour(tone), width: 1.5, dash: "dash" } };
}

function shaded(name, x0, x1) {
  const look = { layer: "below", line: { width: 0 }, fillcolor: `${colour("good")}1f` };
  return { type: "rect", name, showlegend: true, x0, x1, yref: "paper", y0: 0, y1: 1, ...look };
}
