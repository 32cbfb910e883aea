// The two charts. Plotly reads tags in any text, so no id or other text of the user's is ever given to it.
"use strict";

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const column = (rows, name) => rows.map((row) => row[name]);

/** Zoom and hidden traces last for as long as `subject` stays the same. */
function drawChart(element, { traces, xaxis, yaxis, shapes }, subject) {
  const axis = { gridcolor: colour("line"), zeroline: false, automargin: true, ticklabelstandoff: 4 };
  const layout = {
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
    shapes,
    uirevision: subject,
    margin: { l: 10, r: 10, t: 10, b: 10 },
    font: { family: getComputedStyle(element).fontFamily, size: 12, color: colour("muted") },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom", traceorder: "normal" },
  };
  return Plotly.react(element, traces, layout, { displayModeBar: false, responsive: true });
}

function band(name, x, low, high) {
  return {
    name, x: [...x, ...x.toReversed()], y: [...high, ...low.toReversed()],
    mode: "none", fill: "toself", fillcolor: `${colour("accent")}33`, hoverinfo: "skip",
  };
}

/** A line across the chart, or with `x` a line down it. */
function rule(name, tone, { x, y }) {
  const where = x ? { x0: x, x1: x, yref: "paper", y0: 0, y1: 1 } : { xref: "paper", x0: 0, x1: 1, y0: y, y1: y };
  return { type: "line", name, showlegend: true, ...where, line: { color: colour(tone), width: 1.5, dash: "dash" } };
}

function deviceChart(device) {
  const points = device.forecast ?? [];
  const ahead = column(points, "hours");
  const hovertemplate = "%{y:.1%} at %{x:,.0f} h";
  const traces = [
    {
      name: "Readings", x: device.readings.hours, y: device.readings.outputs, hovertemplate,
      mode: "lines+markers", marker: { size: 4.5, color: colour("ink") }, line: { width: 1, color: colour("band") },
    },
    {
      name: "Forecast", x: ahead, y: column(points, "relative_output"), hovertemplate,
      mode: "lines", line: { width: 2.5, color: colour("accent") },
    },
    band("90% band", ahead, column(points, "low"), column(points, "high")),
    {
      name: "Published ASM", x: ahead, y: column(points, "asm_output"), hovertemplate, visible: "legendonly",
      mode: "lines", line: { width: 1.5, dash: "dot", color: colour("info") },
    },
  ];
  // An end of life far beyond the forecast would squeeze the readings into a corner.
  const { remaining_hours_p10: p10, remaining_hours_p50: p50, remaining_hours_p90: p90 } = device;
  if (p50 > 0 && p90 != null && device.hours + p90 < 2.5 * (ahead.at(-1) ?? device.hours)) {
    traces.push({
      name: "End of life", x: [device.hours + p50], y: [device.threshold], hovertemplate,
      mode: "markers", marker: { size: 10, symbol: "diamond", color: colour("bad") },
      error_x: { array: [p90 - p50], arrayminus: [p50 - p10], color: colour("bad"), thickness: 2, width: 5 },
    });
  }
  const shapes = [];
  if (device.threshold != null) shapes.push(rule("Threshold", "bad", { y: device.threshold }));
  if (device.trusted_hours > 0) {
    shapes.push({
      type: "rect", name: "Trusted span", showlegend: true, layer: "below", line: { width: 0 },
      x0: device.hours, x1: device.hours + device.trusted_hours, yref: "paper", y0: 0, y1: 1,
      fillcolor: `${colour("good")}1f`,
    });
  }
  return {
    traces, shapes,
    xaxis: { title: { text: "Operating hours" }, tickformat: ",", type: "linear" },
    yaxis: { title: { text: "Relative output" }, tickformat: ".1~%", autorangeoptions: { include: device.threshold - 0.02 } },
  };
}

function planChart(plan) {
  const dates = column(plan.quarters, "until");
  const hovertemplate = "%{y:,.0f} by %{x|%Y-%m-%d}";
  const line = (name, field, style) => ({
    name, x: dates, y: column(plan.quarters, field), hovertemplate,
    mode: dates.length > 1 ? "lines" : "markers", line: { color: colour("accent"), ...style },
  });
  const traces = [
    line("Expected demand", "cumulative", { width: 2.5 }),
    {
      ...line(`At ${percent(plan.service_level)} service`, "cumulative_high", { width: 1, dash: "dot" }),
      fill: "tonexty", fillcolor: `${colour("accent")}22`,
    },
  ];
  const shapes = [rule("Stock and orders", "good", { y: plan.stock + plan.on_order })];
  if (plan.ltb_date && plan.ltb_date < dates.at(-1) && plan.ltb_source !== "ended") {
    shapes.push(rule("LTB date", "warn", { x: plan.ltb_date }));
  }
  return {
    traces, shapes,
    xaxis: { type: "date" },
    yaxis: { title: { text: "Units, cumulative" }, tickformat: ",", rangemode: "tozero" },
  };
}
