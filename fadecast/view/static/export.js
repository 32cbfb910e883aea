// The listed rows as a CSV file, with every field that the page has of them.
"use strict";

const BYTE_ORDER_MARK = "\ufeff"; // without it, Excel does not read UTF-8
const FORMULA = /^\s*[-=+@＝＋－＠]|^[\t\r]/;

/** Text is quoted, so it keeps its leading zeros. An apostrophe keeps a spreadsheet from running it as a formula. */
function csvCell(value) {
  if (Array.isArray(value)) return csvCell(value.join("; ") || null);
  if (typeof value !== "string") return `${value ?? ""}`;
  return `"${FORMULA.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

/** Each column's title, and how to read it from a row. A field that has fields of its own takes a column for each. */
function exportedColumns(view, rows) {
  const names = [...tableOf(state.tab).columns, ...Object.keys(view.fields ?? {}), "states"];
  return names
    .filter((name) => !view.unexported?.includes(name))
    .flatMap((name) => {
      const sample = rows.find((row) => row[name] != null)?.[name];
      if (typeof sample !== "object" || Array.isArray(sample)) return [[name, (row) => row[name]]];
      const parts = new Set(rows.flatMap((row) => Object.keys(row[name] ?? {})));
      return [...parts].map((part) => [`${name}_${part}`, (row) => row[name]?.[part]]);
    });
}

function exportListed() {
  const view = VIEWS[state.tab];
  const { listed } = selection();
  const columns = exportedColumns(view, listed);
  const line = (cells) => `${cells.map(csvCell).join(",")}\r\n`;
  const lines = [
    line(columns.map(([title]) => title)),
    ...listed.map((row) => line(columns.map(([, read]) => read(row)))),
  ];
  const href = URL.createObjectURL(new Blob([BYTE_ORDER_MARK, lines.join("")], { type: "text/csv" }));
  el("a", { href, download: `fadecast-${view.title.toLowerCase().replaceAll(" ", "-")}-${data.today}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

byId("export").onclick = exportListed;
