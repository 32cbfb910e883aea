// The kinds of column that tables share.
//
// A column has the `field` that it sorts by, and how to `show` it. Or it is a timeline, with a `legend`, an `axis` over
// the rows on the page, and each row's `interval`. Its `style` may say that it is `minor`, and gives way on a phone.
"use strict";

const keyColumn = (title) => ({ title, field: "key", show: (key) => rowLink(key, named(key)) });
const nameColumn = (title, field, style = "minor") => ({ title, field, style, show: (name) => named(name) || NONE });
const wordColumn = (title, field) => ({ title, field, style: "minor", show: words });
const numberColumn = (title, field, show = whole, style = "") => ({
  title,
  field,
  style: `number ${style}`,
  show: (value) => show(value),
});
const stateColumn = (title, field) => ({
  title,
  field,
  style: "states",
  show: (_, row) => separated(row.states.map(badge), " "),
});
const proseColumn = (title, field) => ({ title, field, style: "prose", show: (text) => text });

/** A date by which something must be done. One that has passed says so. */
function deadline(date) {
  if (!date || date >= data.today) return day(date);
  return el("span", { class: "late" }, date, " ", el("small", {}, "overdue"));
}

/** Readings that have no times give operating hours, but no date. */
const dateOrHours = (date, left) => (date || left == null ? deadline(date) : `In ${hours(left)}`);

function remainingLife({ remaining_hours_p10: least, remaining_hours_p50: median }) {
  if (median != null) return hours(median);
  return least == null ? "Withheld" : `Over ${hours(least)}`;
}

/** Of a device or a unit. */
const LIFE_COLUMNS = [
  {
    title: "Remaining life",
    field: "remaining_hours_p50",
    style: "number minor",
    show: (_, row) => remainingLife(row),
  },
  {
    legend: "Bars: P10 to P90, in operating hours",
    axis(rows) {
      const most = nearlyLargest(rows.map((row) => row.remaining_hours_p90 ?? row.remaining_hours_p10));
      return axisOver(0, Math.max(most, 500), (value) => (value < 1000 ? whole(value) : `${value / 1000}k`), 3);
    },
    interval: (row) => [
      row.remaining_hours_p10,
      row.remaining_hours_p50,
      row.remaining_hours_p90,
      row.remaining_hours_p50 === 0 ? "bad" : "",
    ],
  },
];

/** The largest value but for outliers, which would shrink every other interval to a dot. */
function nearlyLargest(values) {
  const sorted = values.filter((value) => value != null).sort((a, b) => a - b);
  return sorted[Math.ceil(0.9 * (sorted.length - 1))] ?? 0;
}

/** The axis that a column of intervals shares. Its ticks are whole numbers. */
function axisOver(least, most, label, mostSteps = 5) {
  const rough = Math.max((most - least) / mostSteps, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 3, 5, 10].find((factor) => factor * power >= rough);
  const start = Math.floor(least);
  const steps = Math.max(Math.ceil((most - start) / step), 1);
  const ticks = Array.from({ length: steps + 1 }, (_, index) => start + index * step);
  const place = (value) => 100 * Math.min(Math.max((value - start) / (steps * step), 0), 1);
  const mark = (kind, value, text) => el("span", { class: kind, style: `left: ${place(value)}%` }, text);
  return {
    labels: () =>
      el(
        "div",
        { class: "track" },
        ticks.map((tick) => mark("label", tick, label(tick))),
      ),
    /** An interval that runs off the axis, or has no upper end, fades out. */
    interval(low, middle, high, tone = "") {
      const open = high == null || high > ticks.at(-1);
      const style = `left: ${place(low)}%; right: ${open ? 0 : 100 - place(high)}%`;
      return el(
        "div",
        { class: `track ${tone}` },
        ticks.map((tick) => mark("tick", tick)),
        low != null && el("span", { class: open ? "interval open" : "interval", style }),
        middle != null && middle >= start && middle <= ticks.at(-1) && mark("point", middle),
      );
    },
  };
}
