// The table: a page of its rows on the screen, and all of them on paper.
"use strict";

const PAGE_ROWS = 100;
const MOST_PRINTED = 20_000; // about 500 sheets. A browser does nothing else while it lays them out

/** A column that is minor or optional is left out where no row has a value for it. */
function columnsOf(view) {
  const isUsed = ({ field }) => !field || rowsOf(state.tab).some((row) => row[field] != null);
  const used = () => view.columns.filter((each) => !/minor|optional/.test(each.style) || isUsed(each));
  return remembered(`columns ${state.tab}`, used, inputsOf(state.tab));
}

function renderListing(view, { listed, undated }) {
  const first = isPrinting() ? 0 : state.page * PAGE_ROWS;
  const rows = listed.slice(first, first + (isPrinting() ? MOST_PRINTED : PAGE_ROWS));
  renderRows(columnsOf(view), rows);
  update("no-match", view.noMatch ?? "Nothing matches these filters.");
  byId("no-match").hidden = rows.length > 0;
  const all = `${whole(listed.length)} ${nounFor(listed.length, view.many)}`;
  update("range", rows.length > 0 && `${whole(first + 1)}–${whole(first + rows.length)} of ${all}`);
  update(
    "legend",
    separated([
      isPrinting() && rows.length < listed.length && "The rest do not fit on paper: filter them, or export them",
      undated > 0 && `${whole(undated)} more ${undated === 1 ? "has" : "have"} no date`,
      view.note?.(),
    ]),
  );
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE_ROWS >= listed.length;
  byId("pager").hidden = listed.length <= PAGE_ROWS;
  byId("export").disabled = listed.length === 0;
}

function renderRows(columns, rows) {
  const timeline = columns.find((each) => each.axis);
  const axis = timeline?.axis(rows);
  update("bars", timeline?.legend);
  const header = ({ title, field, style }) => {
    if (!field) return el("th", { class: "timeline minor" }, axis.labels());
    if (isPrinting()) return el("th", { class: style }, title); // Chromium leaves a button out of a repeated header
    const order = state.descending ? "descending" : "ascending";
    const onclick = () => change({ sort: field, descending: state.sort === field && !state.descending ? "1" : "" });
    return el(
      "th",
      { class: style, "aria-sort": state.sort === field ? order : null },
      el("button", { onclick }, title),
    );
  };
  const cell = (row, { field, style, show, interval }) =>
    field
      ? el("td", { class: style }, show(row[field], row))
      : el("td", { class: "timeline minor" }, axis.interval(...interval(row)));
  update("head", el("tr", {}, columns.map(header)));
  update(
    "rows",
    rows.map((row) =>
      el(
        "tr",
        { "aria-current": row.key === state.key },
        columns.map((each) => cell(row, each)),
      ),
    ),
  );
}

function scrollToRow(key) {
  const place = selection().listed.findIndex((row) => row.key === key);
  byId("rows").children[place - state.page * PAGE_ROWS]?.scrollIntoView({
    block: narrowScreen.matches ? "center" : "nearest",
  });
}

byId("previous").onclick = () => change({ page: state.page - 1 });
byId("next").onclick = () => change({ page: state.page + 1 });
byId("rows").onclick = ({ target }) => {
  const isSelectingText = !getSelection().isCollapsed;
  if (!target.closest("a") && !isSelectingText) target.closest("tr")?.querySelector("a")?.click();
};
