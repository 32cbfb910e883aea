// The report of `light qualify`: a tab for each part, with its lives and up to four charts.
"use strict";

const TEST_COLOURS = ["#2f7ed8", "#1a9e77", "#c99700", "#e8710a", "#d1344b", "#b04bc4", "#7f7f95"];
const TEST_MARKS = ["circle", "square", "diamond", "triangle-up", "x", "star", "pentagon"];

const level = (part) => `L${+(100 * part.threshold).toFixed(1)}`;
const stress = (values, unit) => values[0] != null && `${values.join("–")} ${unit}`;
const conditions = (temperatures, currents) => joined(stress(temperatures, "°C"), stress(currents, "mA"));
const hoursAxis = { ...HOURS_AXIS, rangemode: "tozero" };

/** An estimate and its bounds. Past a century a life has only a lower bound. */
function bounded(part, label, name, format, absent) {
  const [value, low, high] = [part[name], part[`${name}_low`], part[`${name}_high`]];
  if (low == null) return [label, NONE, absent];
  const range = between(low, high, format);
  return [
    label,
    value == null ? "Over a century" : format(value),
    range && `${percent(part.confidence)} bounds: ${range}`,
  ];
}

function summary(part) {
  const title = joined(part.part_number, `${level(part)} in use`, conditions([part.temperature_c], [part.current_ma]));
  if (part.withheld) return el("section", { class: "card" }, heading(title), callout("warn", words(part.withheld)));
  return el(
    "section",
    { class: "card" },
    heading(title, [], `Tests: ${part.tests}`, `Units: ${whole(part.units)}`),
    facts(
      bounded(part, "B10: a tenth are below the threshold", "b10_hours", hours, "Needs single units"),
      bounded(part, "B50: half are below it", "b50_hours", hours),
      bounded(part, "Activation energy", "activation_energy_ev", (value) => `${value.toFixed(2)} eV`, "Not varied"),
      bounded(part, "Current exponent", "current_exponent", (value) => value.toFixed(2), "Not varied"),
    ),
    bullets("How far this extrapolates", part.notes),
  );
}

function testsChart(part) {
  const placeAmong = (field, path) =>
    [...new Set(part.paths.map((each) => Math.round(each[field][0])))]
      .sort((a, b) => a - b)
      .indexOf(Math.round(path[field][0]));
  const traces = part.paths.flatMap((path, legendgroup) => {
    const color = TEST_COLOURS[placeAmong("temperatures", path) % TEST_COLOURS.length];
    const symbol = TEST_MARKS[placeAmong("currents", path) % TEST_MARKS.length];
    const name = conditions(path.temperatures, path.currents) || "The test";
    const shared = { name, legendgroup: `${legendgroup}`, x: path.hours, hovertemplate: OUTPUT_AT_HOURS };
    return [
      { ...shared, y: path.measured, mode: "markers", marker: { color, symbol, size: 6 } },
      { ...shared, y: path.fitted, mode: "lines", line: { color, width: 1.2 }, showlegend: false, hoverinfo: "skip" },
    ];
  });
  // A threshold far below the readings would squeeze them into a strip.
  const inView = 1 - part.threshold < 2 * (1 - part.lowest_output);
  const shapes = inView ? [rule("Threshold", "bad", { y: part.threshold })] : [];
  return { traces, shapes, xaxis: hoursAxis, yaxis: OUTPUT_AXIS };
}

function curveTraces(part, { x, middle, low, high }, name, hovertemplate) {
  return [curve(name, x, middle, hovertemplate), band(`${percent(part.confidence)} bounds`, x, low, high)];
}

function useChart(part) {
  const traces = curveTraces(part, part.in_use, "Median unit", OUTPUT_AT_HOURS);
  const lives = [
    ["B10", part.b10_hours],
    ["B50", part.b50_hours],
  ].filter(([, life]) => life != null);
  traces.push({
    x: lives.map(([, life]) => life),
    y: lives.map(() => part.threshold),
    text: lives.map(([name]) => name),
    mode: "markers+text",
    textposition: "bottom left",
    marker: { size: 8, color: colour("ink") },
    showlegend: false,
    hovertemplate: "%{text}: %{x:,.0f} h<extra></extra>",
  });
  const shapes = [
    rule("Threshold", "bad", { y: part.threshold }),
    rule("Longest test", "info", { x: part.test_hours }),
  ];
  const loss = 1 - part.threshold;
  const range = [Math.max(part.threshold - loss / 2, 0), Math.max(...part.in_use.high) + loss / 20];
  return { traces, shapes, xaxis: hoursAxis, yaxis: { ...OUTPUT_AXIS, range } };
}

function stressChart(part, lives, field, used, xaxis) {
  const tested = part.paths.flatMap((path) => path[field]);
  const traces = curveTraces(part, lives, "B50", "%{y:,.0f} h at %{x:,.0f}");
  traces.push({
    name: "In use",
    x: [used],
    y: [part.b50_hours],
    mode: "markers",
    marker: { size: 9, color: colour("ink") },
  });
  const shapes = [shaded("Tested", Math.min(...tested), Math.max(...tested))];
  return {
    traces,
    shapes,
    xaxis,
    yaxis: { title: { text: `Hours to ${level(part)}` }, type: "log", tickformat: ",.0f", dtick: "D2" },
  };
}

function charts(part) {
  const [temperature, current] = [stress([part.temperature_c], "°C"), stress([part.current_ma], "mA")];
  return [
    ["The tests: typical output, and the fit", () => testsChart(part)],
    ["Output in use", () => useChart(part)],
    part.by_temperature && [
      joined("Life by temperature", current),
      () => stressChart(part, part.by_temperature, "temperatures", part.temperature_c, { title: { text: "°C" } }),
    ],
    part.by_current && [
      joined("Life by current", temperature),
      () => stressChart(part, part.by_current, "currents", part.current_ma, { title: { text: "mA" } }),
    ],
  ].filter((chart) => chart);
}

async function show() {
  const { parts, written } = await reportOverview;
  update("status", joined("Life from accelerated tests", `written ${instant(written)}`));
  const chosen = parts[Number(location.hash.slice(1))] ?? parts[0];
  fill(
    byId("tabs"),
    parts.map((part, index) =>
      el("a", { href: `#${index}`, "aria-current": part === chosen }, part.part_number ?? "Tests"),
    ),
  );
  const drawn = (chosen.withheld ? [] : charts(chosen)).map(([title, chart]) => ({
    title,
    chart,
    element: el("div", { class: "chart" }),
  }));
  fill(
    byId("main"),
    summary(chosen),
    drawn.map(({ title, element }) => el("section", { class: "card" }, el("h2", {}, title), element)),
  );
  await loadPlotly();
  for (const { element, chart } of drawn) drawChart(element, chart);
}

addEventListener("hashchange", show);
show();
