// The data, and which of its rows a view lists.
//
// Each file in views/ adds to VIEWS, under the name that the address has for it. A view has:
//   title, many, empty  its tab's title, what its rows are called, and how to get some
//   make, needs         for a view that is worked out from other tables: its rows, and whether a report can have it
//   hasSubjects         whether it has anything to be about, where that is not the same as having rows
//   fields              further fields of a row, each as a function of it
//   states, tiles       the states that a row is in, and the states that are counted above the table
//   search, filters     the fields that are searched, with its name first, and the names of its FILTERS
//   due                 the `label` and `field` of its date filter
//                       or, with `make`, the `date` that it is made for, and whether that `isFixed`
//   rank                functions of a row that give the usual order
//   note, noMatch       what the footer adds, and what stands in place of an empty list
//   unexported          the fields that its export leaves out
//   columns             see columns.js
//   detail              see panel.js
"use strict";

const VIEWS = {};
const data = { tables: {}, unreadable: 0, today: null, report: null };
const collator = new Intl.Collator("en", { numeric: true });
const memory = new Map();

const distinct = (rows, field) => [...new Set(column(rows, field))].filter((value) => value).sort(collator.compare);
const fieldFilter = (label, field) => ({
  label,
  choices: (rows) => distinct(rows, field),
  holds: (row, value) => row[field] === value,
});

const FILTERS = {
  site: fieldFilter("Site", "site"),
  part: fieldFilter("Part", "part_number"),
  lot: fieldFilter("Lot", "lot"),
  unit: { ...fieldFilter("Unit", "unit_id"), choices: () => [] }, // too many for a menu: a unit's panel links here
  lifecycle: { ...fieldFilter("Life cycle", "lifecycle"), inWords: words },
  product: {
    label: "Product",
    choices: () => distinct(rowsOf("redesigns"), "product"),
    holds: (row, product) => `; ${row.used_in}; `.includes(`; ${product}; `),
  },
};

function takeOverview({ tables, unreadable, report }) {
  memory.clear();
  Object.assign(data, { tables, unreadable, report, today: report?.as_of ?? todayInUtc() });
}

/** What `make` gives, worked out again only when the data or the `inputs` have changed. */
function remembered(name, make, ...inputs) {
  const signature = JSON.stringify(inputs);
  if (memory.get(name)?.signature !== signature) memory.set(name, { signature, value: make() });
  return memory.get(name).value;
}

const hasView = (kind) => kind in data.tables || Boolean(VIEWS[kind].make && (!data.report || VIEWS[kind].needs()));

/** A row reads its fields from the values as they came, since copying them would take seconds for a large fleet. */
function readRows({ columns, rows }, view) {
  class Row {
    constructor(values, position) {
      this.values = values;
      this.position = position;
      this.knownStates = null;
    }
    get key() {
      return this.values[0];
    }
    get states() {
      return (this.knownStates ??= view.states(this).filter((name) => name));
    }
  }
  columns.forEach((name, index) =>
    Object.defineProperty(Row.prototype, name, {
      get() {
        return this.values[index];
      },
    }),
  );
  for (const [name, of] of Object.entries(view?.fields ?? {}))
    Object.defineProperty(Row.prototype, name, {
      get() {
        return of(this);
      },
    });
  return rows.map((values, position) => new Row(values, position));
}

/** Objects with the same fields, as a table. */
const asTable = (objects) => ({ columns: Object.keys(objects[0] ?? {}), rows: objects.map(Object.values) });

/** Of a view that is worked out, the table follows the date filter. */
const inputsOf = (kind) => (VIEWS[kind]?.make ? state.due : null);
const tableOf = (kind) =>
  remembered(`table ${kind}`, () => VIEWS[kind]?.make?.() ?? data.tables[kind] ?? asTable([]), inputsOf(kind));
const rowsOf = (kind) => remembered(`rows ${kind}`, () => readRows(tableOf(kind), VIEWS[kind]), inputsOf(kind));
const groupedBy = (kind, field) =>
  remembered(`${kind} by ${field}`, () => Map.groupBy(rowsOf(kind), (row) => row[field]), inputsOf(kind));
const rowsWith = (kind, field, value) => (value && groupedBy(kind, field).get(value)) || [];
const rowOf = (kind, key) => rowsWith(kind, "key", key)[0];
const placeIn = (order, name) => (order.includes(name) ? order.indexOf(name) : null);

/** Unknown values come last in either direction. */
function compare(a, b, direction) {
  if (a === b) return 0;
  if (a == null || b == null) return (a == null) - (b == null);
  if (Array.isArray(a)) return direction * (a.length - b.length);
  return direction * (typeof a === "string" ? collator.compare(a, b) : a - b);
}

function sortedBy(rows, keys, direction = 1) {
  const values = keys.map((key) => rows.map(key));
  const order = (a, b) => {
    for (const each of values) {
      const found = compare(each[a], each[b], direction);
      if (found) return found;
    }
    return 0;
  };
  return [...rows.keys()].sort(order).map((place) => rows[place]);
}

/** The rows under the address's filters: those that the tiles count, and those that are listed, in order. */
function selection() {
  const { key, page, ...filters } = state;
  return remembered("selection", select, filters);
}

function select() {
  const view = VIEWS[state.tab];
  const text = state.search.trim().toLowerCase();
  let rows = remembered(
    `ranked ${state.tab}`,
    () => sortedBy(rowsOf(state.tab), [...view.rank, (row) => row.key]),
    inputsOf(state.tab),
  );
  for (const name of view.filters ?? [])
    if (state[name]) rows = rows.filter((row) => FILTERS[name].holds(row, state[name]));
  if (text) rows = matching(rows, view.search, text);

  const dateField = state.due && view.due?.field;
  const undated = dateField ? rows.filter((row) => !row[dateField]).length : 0;
  if (dateField) rows = rows.filter((row) => row[dateField] && row[dateField] <= state.due);

  let listed = state.state ? rows.filter((row) => row.states.includes(state.state)) : rows;
  const sort = state.sort || dateField;
  if (sort) listed = sortedBy(listed, [(row) => row[sort]], state.descending ? -1 : 1);
  return { counts: countStates(rows), total: rows.length, undated, listed };
}

/** The row that is called just that comes first, since led-1 is also found in led-10 to led-19999. */
function matching(rows, fields, text) {
  const inLowerCase = (value) => `${value ?? ""}`.toLowerCase();
  const found = rows.filter((row) => fields.some((field) => inLowerCase(row[field]).includes(text)));
  const isExact = (row) => inLowerCase(row[fields[0]]) === text;
  return [...found.filter(isExact), ...found.filter((row) => !isExact(row))];
}

/** A row that has a quantity counts as so many. */
function countStates(rows) {
  const counts = new Map();
  for (const row of rows)
    for (const name of row.states) counts.set(name, (counts.get(name) ?? 0) + (row.quantity ?? 1));
  return counts;
}
