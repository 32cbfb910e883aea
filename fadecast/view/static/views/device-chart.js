// The chart of a device's present life: its readings, what happened to it, and its forecast.
"use strict";

const MARKS = {
  replaced: { name: "Replaced", symbol: "star", tone: "good" },
  cleaned: { name: "Cleaned", symbol: "triangle-up", tone: "good" },
  step: { name: "Step", symbol: "square-open", tone: "info" },
  dropped: { name: "Sudden drop", symbol: "triangle-down", tone: "bad" },
  late: { name: "Late reading", symbol: "circle-open", tone: "info" },
  corrected: { name: "Corrected", symbol: "diamond-open", tone: "info" },
};
// Times the hours on the chart. An end of life beyond that would squeeze the readings into a corner.
const FURTHEST_END = 2.5;

/** The output of the reading that is nearest to these hours, or before the first reading, that of a new LED. */
function outputNear({ hours: read, outputs }, when) {
  const distances = read.map((each) => Math.abs(each - when));
  return outputs[distances.indexOf(Math.min(...distances))] ?? 1;
}

function markTraces({ chart }) {
  return Object.entries(MARKS).flatMap(([kind, { name, symbol, tone }]) => {
    const marks = chart.marks.filter((mark) => mark.kind === kind);
    const outputs = marks.map((mark) => mark.output ?? outputNear(chart, mark.hours));
    return marks.length > 0
      ? [points(name, column(marks, "hours"), outputs, OUTPUT_AT_HOURS, { symbol, size: 10, color: colour(tone) })]
      : [];
  });
}

function alertTraces({ chart, alerts, life, hours: now }) {
  const isOfThisLife = (alert) =>
    (alert.life ?? life) === life && alert.hours >= (chart.start_hours ?? 0) && alert.hours <= now;
  const marked = alerts.filter((alert) => alert.hours != null && isOfThisLife(alert));
  if (marked.length === 0) return [];
  const outputs = marked.map((alert) => outputNear(chart, alert.hours));
  const marker = { symbol: "circle-open", size: 17, color: colour("warn"), line: { width: 2 } };
  const text = marked.map((alert) => words(alert.kind.replace(/\W/g, "")));
  return [{ ...points("Alert", column(marked, "hours"), outputs, "%{text} at %{x:,.0f} h", marker), text }];
}

function endOfLifeTraces(device, lastHours) {
  const { remaining_hours_p10: p10, remaining_hours_p50: p50, remaining_hours_p90: p90 } = device;
  const start = device.chart.start_hours ?? 0;
  if (!(p50 > 0) || p90 == null || device.hours + p90 - start >= FURTHEST_END * (lastHours - start)) return [];
  return [
    {
      ...points("End of life", [device.hours + p50], [device.threshold], OUTPUT_AT_HOURS, {
        size: 10,
        symbol: "diamond",
        color: colour("bad"),
      }),
      error_x: { array: [p90 - p50], arrayminus: [p50 - p10], color: colour("bad"), thickness: 2, width: 5 },
    },
  ];
}

function deviceChart(device) {
  const forecast = device.forecast ?? [];
  const ahead = column(forecast, "hours");
  const traces = [
    {
      ...points("Readings", device.chart.hours, device.chart.outputs, OUTPUT_AT_HOURS, {
        size: 4.5,
        color: colour("ink"),
      }),
      mode: "lines+markers",
      line: { width: 1, color: colour("band") },
    },
    curve("Forecast", ahead, column(forecast, "relative_output"), OUTPUT_AT_HOURS),
    band("90% band", ahead, column(forecast, "low"), column(forecast, "high")),
    ...endOfLifeTraces(device, ahead.at(-1) ?? device.hours),
    ...markTraces(device),
    ...alertTraces(device),
    {
      ...curve("Published ASM", ahead, column(forecast, "asm_output"), OUTPUT_AT_HOURS, {
        width: 1.5,
        dash: "dot",
        color: colour("info"),
      }),
      visible: "legendonly",
    },
  ];
  const shapes = [];
  if (device.threshold != null) shapes.push(rule("Threshold", "bad", { y: device.threshold }));
  if (device.trusted_hours > 0) shapes.push(shaded("Trusted span", device.hours, device.hours + device.trusted_hours));
  return {
    traces,
    shapes,
    xaxis: HOURS_AXIS,
    yaxis: { ...OUTPUT_AXIS, autorangeoptions: { include: device.threshold - 0.02 } },
  };
}
