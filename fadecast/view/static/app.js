// The page's state, and its table. The address holds the tab and the chosen row.
"use strict";

const PAGE_ROWS = 100;
const POLL_MS = 2000;

const collator = new Intl.Collator("en", { numeric: true });
const UNFILTERED = { search: "", group: null, sort: null, descending: false, page: 0 };
const state = { tables: {}, unreadable: 0, kind: null, key: null, site: "", ...UNFILTERED };

function take({ tables, unreadable }) {
  state.unreadable = unreadable;
  for (const [kind, { columns, rows }] of Object.entries(tables)) {
    if (!TABS[kind]) continue;
    state.tables[kind] = rows.map((values, position) => {
      const row = { key: values[0], position };
      columns.forEach((name, index) => (row[name] = values[index]));
      row.rank = [...TABS[kind].rank(row), row.key];
      return row;
    });
    state.tables[kind].sort(byRank);
  }
  for (const { kind, device_id } of state.tables.alerts ?? []) {
    const device = kind === "device_silent" && state.tables.forecasts?.find((row) => row.key === device_id);
    if (device) device.health = "silent";
  }
  if (state.kind) render();
  else navigate();
}

// Which rows show.

/** Unknown values come last in either direction. */
function compare(a, b, direction = 1) {
  if (a == null || b == null) return (a == null) - (b == null);
  return direction * (typeof a === "string" ? collator.compare(a, b) : a - b);
}

const byRank = (a, b) => a.rank.reduce((order, value, index) => order || compare(value, b.rank[index]), 0);
const hasSites = () => state.tables[state.kind].some((row) => row.site);

function searchedRows() {
  const fields = TABS[state.kind].search;
  const text = state.search.trim().toLowerCase();
  const site = hasSites() && state.site;
  const holdsText = (row) => fields.some((field) => row[field]?.toLowerCase().includes(text));
  return state.tables[state.kind].filter((row) => (!site || row.site === site) && (!text || holdsText(row)));
}

function listedRows(searched) {
  const { group, sort, descending } = state;
  const rows = searched.filter((row) => !group || row[TABS[state.kind].group] === group);
  return sort ? rows.sort((a, b) => compare(a[sort], b[sort], descending ? -1 : 1)) : rows;
}

function change(changes) {
  Object.assign(state, { page: 0 }, changes);
  byId("scroller").scrollTop = 0;
  render();
}

function navigate() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const kinds = Object.keys(state.tables);
  if (kinds.length === 0) return;
  const kind = kinds.find((other) => other === wanted.get("tab")) ?? state.kind
    ?? kinds.find((other) => state.tables[other].length > 0) ?? kinds[0];
  if (kind !== state.kind) Object.assign(state, { kind }, UNFILTERED);
  state.key = wanted.get("key");
  const place = listedRows(searchedRows()).findIndex((row) => row.key === state.key);
  if (place >= 0) state.page = Math.floor(place / PAGE_ROWS);
  render();
  document.querySelector("tr[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

// Drawing.

/** Leaves an unchanged part of the page alone, so that an update does not take the focus or close an open menu. */
function update(id, ...children) {
  const element = byId(id);
  const fresh = fill(element.cloneNode(), children);
  if (fresh.innerHTML === element.innerHTML) return;
  const focusable = () => [...element.querySelectorAll("a, button")];
  const focused = focusable().indexOf(document.activeElement);
  element.replaceChildren(...fresh.childNodes);
  focusable()[focused]?.focus({ preventScroll: true });
}

function showNothing(title, hint) {
  byId("main").hidden = true;
  byId("nothing").hidden = false;
  update("nothing", el("h2", {}, title), el("p", {}, hint));
}

function render() {
  const tab = TABS[state.kind];
  update("tabs", Object.entries(state.tables).map(([kind, rows]) =>
    el("a", { href: address(kind), "aria-current": kind === state.kind }, TABS[kind].title, el("small", {}, whole(rows.length)))));
  if (state.tables[state.kind].length === 0) return showNothing(`No ${tab.many}`, isReport ? "" : tab.empty);
  byId("nothing").hidden = true;
  byId("main").hidden = false;
  byId("main").className = state.kind;

  const searched = searchedRows();
  const listed = listedRows(searched);
  state.page = Math.min(state.page, Math.max(Math.ceil(listed.length / PAGE_ROWS) - 1, 0));
  const first = state.page * PAGE_ROWS;
  const rows = listed.slice(first, first + PAGE_ROWS);
  const chosen = state.key ?? rows[0]?.key;
  renderControls(tab, searched);
  renderTable(tab, rows, chosen);
  byId("no-match").hidden = rows.length > 0;
  update("range", rows.length > 0 && `${whole(first + 1)}–${whole(first + rows.length)} of ${whole(listed.length)} ${tab.many}`);
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE_ROWS >= listed.length;
  byId("detail").hidden = !tab.detail;
  if (tab.detail) renderDetail(state.kind, chosen);
}

function renderControls(tab, searched) {
  const tile = (group, label, count) =>
    el("button", {
      class: `card ${group && count ? TONES[group] : ""}`,
      "aria-pressed": group !== null && group === state.group,
      onclick: () => change({ group: group === state.group ? null : group }),
    }, el("strong", {}, whole(count)), label);
  const count = (group) => searched.filter((row) => row[tab.group] === group).length;
  update("tiles", tile(null, words(tab.many), searched.length), tab.groups.map((group) => tile(group, words(group), count(group))));

  byId("search").placeholder = `Search by ${tab.search.map((field) => field.replaceAll("_", " ")).join(", ")}`;
  if (byId("search").value !== state.search) byId("search").value = state.search;
  const sites = new Set([state.site, ...state.tables[state.kind].map((row) => row.site)]);
  const named = [...sites].filter((site) => site).sort(collator.compare);
  update("site", el("option", { value: "" }, "All sites"), named.map((site) => el("option", { value: site }, site)));
  byId("site").value = state.site;
  byId("site").hidden = !hasSites();
}

function renderTable(tab, rows, chosen) {
  const timeline = tab.columns.find((column) => column.axis);
  const axis = timeline?.axis(rows);
  update("key", timeline?.title);
  const header = ({ title, field, style }) => {
    if (!field) return el("th", { class: "timeline" }, axis.labels());
    const order = state.descending ? "descending" : "ascending";
    const onclick = () => change({ sort: field, descending: state.sort === field && !state.descending });
    return el("th", { class: style, "aria-sort": state.sort === field ? order : null }, el("button", { onclick }, title));
  };
  const cell = (row, { field, style, show, interval }) =>
    field ? el("td", { class: style }, show(row[field], row)) : el("td", { class: "timeline" }, axis.interval(...interval(row)));
  update("head", el("tr", {}, tab.columns.map(header)));
  update("rows", rows.map((row) =>
    el("tr", { "aria-current": Boolean(tab.detail) && row.key === chosen }, tab.columns.map((column) => cell(row, column)))));
}

let detailRequests = 0;

async function renderDetail(kind, key) {
  const request = ++detailRequests;
  const show = ({ summary, chart, more }) => {
    update("summary", summary);
    update("more", more);
    byId("chart").hidden = !chart;
  };
  const say = (text) => show({ summary: el("p", { class: "empty" }, text) });
  const row = state.tables[kind].find((other) => other.key === key);
  try {
    const message = row && (await messageOf(kind, row));
    if (request !== detailRequests) return;
    if (!message) return say(key == null ? "Nothing is chosen." : `Nothing is known here of ${key}.`);
    const detail = TABS[kind].detail(message, row, state.tables);
    show(detail);
    if (!detail.chart) return;
    await loadPlotly();
    if (request === detailRequests) await drawChart(byId("chart"), detail.chart, `${kind}/${key}`);
  } catch (error) {
    if (request === detailRequests) say(`Cannot show ${key}: ${error.message}.`);
  }
}

function renderStatus(label, tone, problem) {
  update("status", label);
  byId("status").className = tone;
  const skipped = state.unreadable > 0 && `${whole(state.unreadable)} ${isReport ? "rows" : "messages"} could not be read and are not shown.`;
  update("notice", problem || skipped);
  byId("notice").hidden = !(problem || skipped);
}

// Starting.

let shownVersion;

async function poll() {
  const began = performance.now();
  const stale = () => (state.kind ? " What you see may be out of date." : "");
  try {
    const { version, loading, error } = await ask("status");
    if (!loading && version !== shownVersion) {
      take(await ask("overview"));
      shownVersion = version;
    }
    if (error) renderStatus("● No broker", "bad", `Kafka: ${error}.${stale()}`);
    else renderStatus(...(loading ? ["● Catching up", "warn"] : ["● Live", "good"]));
    if (!state.kind && error) showNothing("Waiting for Kafka", "The page fills in by itself once the topics can be read.");
    else if (!state.kind) showNothing("Reading the topics", "The fleet shows as soon as its latest forecasts are in.");
  } catch (error) {
    shownVersion = null;
    renderStatus("● Offline", "bad", `fadecast view does not answer (${error.message}).${stale()}`);
  }
  // A very large fleet is asked for less often, so that the page stays quick to use.
  setTimeout(poll, state.kind ? Math.min(Math.max(POLL_MS, 10 * (performance.now() - began)), 60_000) : POLL_MS / 4);
}

async function openReport() {
  const overview = await reportOverview;
  take(overview);
  renderStatus(`Written ${instant(overview.written)}`, "quiet");
}

addEventListener("hashchange", navigate);
matchMedia("(prefers-color-scheme: dark)").onchange = () => state.kind && render();
new ResizeObserver(() => byId("chart").data && byId("chart").offsetParent && Plotly.Plots.resize("chart")).observe(byId("chart"));
byId("search").oninput = (event) => change({ search: event.target.value });
byId("site").onchange = (event) => change({ site: event.target.value });
byId("previous").onclick = () => change({ page: state.page - 1 });
byId("next").onclick = () => change({ page: state.page + 1 });
byId("rows").onclick = ({ target }) => target.closest("a") ?? target.closest("tr")?.querySelector("a")?.click();
if (isReport) openReport();
else poll();
