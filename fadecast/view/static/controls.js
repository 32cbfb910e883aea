// What stands above a table: the tabs, the counts and the filters.
"use strict";

const MOST_CHOICES = 2000; // in a menu. The search finds the others

function renderTabs() {
  const tab = (kind) => {
    const count = !VIEWS[kind].make && el("small", {}, whole(data.tables[kind].rows.length));
    return el("a", { href: tabAddress(kind), "aria-current": kind === state.tab }, VIEWS[kind].title, count);
  };
  update("tabs", Object.keys(VIEWS).filter(hasView).map(tab));
}

/** The first state always has a tile, and the others where any row of the whole table is in them. */
function renderTiles(view, { counts, total }) {
  const tile = (name, label, count) =>
    el(
      "button",
      {
        class: `card ${name && count ? toneOf(name) : ""}`,
        "aria-pressed": name !== "" && name === state.state,
        onclick: () => change({ state: name === state.state ? "" : name }),
      },
      el("strong", {}, whole(count)),
      " ",
      label,
    );
  const known = remembered(`states ${state.tab}`, () => countStates(rowsOf(state.tab)), inputsOf(state.tab));
  const names = view.tiles.filter((name, place) => place === 0 || known.has(name) || name === state.state);
  update(
    "tiles",
    tile("", words(nounFor(total, view.many)), total),
    names.map((name) => tile(name, words(name), counts.get(name) ?? 0)),
  );
}

/** A menu would close up repeated spaces. */
const withAllSpaces = (name) => name.replace(/ (?= )|^ /g, "\u00a0");

function menu(name) {
  const { label, choices, inWords = withAllSpaces } = FILTERS[name];
  const all = remembered(`choices ${name}`, () => choices(rowsOf(state.tab)), state.tab, inputsOf(state.tab));
  const offered = new Set([...(all.length > 1 && all.length <= MOST_CHOICES ? all : []), state[name]]);
  offered.delete("");
  const option = (value) => el("option", { value, selected: value === state[name] ? "" : null }, inWords(value));
  return (
    offered.size > 0 &&
    el(
      "select",
      { "aria-label": label, onchange: (event) => change({ [name]: event.target.value }) },
      el("option", { value: "" }, `All ${label.toLowerCase()}s`),
      [...offered].map(option),
    )
  );
}

function renderFilters(view) {
  byId("search").placeholder = `Search ${view.many}`;
  if (byId("search").value !== state.search) byId("search").value = state.search;
  update("menus", view.filters?.map(menu));

  byId("due-filter").hidden = !view.due;
  update("due-label", view.due?.label);
  const date = view.due?.date?.() ?? state.due;
  if (byId("due").value !== date && document.activeElement !== byId("due")) byId("due").value = date;
  byId("due").disabled = Boolean(view.due?.isFixed?.());
  byId("clear").hidden = filtersInWords(view).length === 0;
}

function filtersInWords(view) {
  return [
    ...(view.filters ?? []).map((name) => state[name] && [FILTERS[name].label, state[name]]),
    view.due && state.due && !view.due.isFixed?.() && [view.due.label, state.due],
    state.state && ["Only", words(state.state)],
    state.search && ["Search", state.search],
  ].filter((filter) => filter);
}

const FIRST_REAL_DATE = "1900"; // a year that is still being typed comes before it

byId("search").oninput = ({ target }) => change({ search: target.value });
byId("due").onchange = ({ target }) =>
  (!target.value || target.value > FIRST_REAL_DATE) && change({ due: target.value });
byId("due").onblur = () => render();
byId("clear").onclick = () => (location.hash = addressOf({ tab: state.tab }));
