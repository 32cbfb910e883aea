// Puts the page together, and keeps it up to date.
"use strict";

const POLL_MS = 2000;
const LONGEST_POLL_MS = 60_000;
const narrowScreen = matchMedia("screen and (max-width: 1000px)"); // which shows the table or the panel, not both

function showNothing(title, hint) {
  byId("main").hidden = true;
  byId("nothing").hidden = false;
  update("nothing", el("h2", {}, title), el("p", {}, hint));
}

/** The panel shows a row that is listed, or says that the page does not know the one that was asked for. */
function settleChoice(view, listed) {
  state.page = Math.min(state.page, Math.max(Math.ceil(listed.length / PAGE_ROWS) - 1, 0));
  const isChosen = (row) => row.key === state.key;
  if (!view.detail || (state.key && !listed.some(isChosen) && rowsOf(state.tab).some(isChosen))) state.key = "";
  if (view.detail && !state.key && !narrowScreen.matches) state.key = listed[state.page * PAGE_ROWS]?.key ?? "";
  writeAddress();
}

function render() {
  const view = VIEWS[state.tab];
  renderTabs();
  renderAbout(view);
  if (rowsOf(state.tab).length === 0 && !view.hasSubjects?.())
    return showNothing(`No ${view.many}`, isReport ? "" : view.empty);
  const found = selection();
  settleChoice(view, found.listed);
  document.title = joined(state.key, view.title, "fadecast");
  byId("nothing").hidden = true;
  byId("main").hidden = false;
  byId("main").className = `${state.tab} ${state.key ? "chosen" : ""}`;
  renderTiles(view, found);
  renderFilters(view);
  renderListing(view, found);
  byId("detail").hidden = !view.detail;
  if (view.detail) renderPanel(view);
}

/** Go to the address, and to the page of the table that has its row. */
function navigate() {
  const before = { ...state };
  readAddress();
  const place = state.key ? selection().listed.findIndex((row) => row.key === state.key) : -1;
  if (place >= 0) state.page = Math.floor(place / PAGE_ROWS);
  if (state.tab !== before.tab) byId("scroller").scrollTop = 0;
  render();
  byId("detail").scrollTop = 0;
  if (narrowScreen.matches && state.key) scrollTo(0, 0);
  else if (state.tab === before.tab || state.key) scrollToRow(state.key || before.key);
}

function show(overview) {
  const hadRows = Object.values(data.tables).some((table) => table.rows.length > 0);
  takeOverview(overview);
  if (hadRows) render();
  else navigate();
}

/** The server has nothing yet, or has dropped what came from topics that were deleted. */
function showLoading({ error }) {
  takeOverview({ tables: {}, unreadable: 0 });
  state.tab = "";
  update("tabs");
  if (error) showNothing("Waiting for Kafka", "The page fills in by itself once the topics can be read.");
  else showNothing("Reading the topics", "The fleet shows as soon as its latest forecasts are in.");
}

let shownVersion;

async function poll() {
  const began = performance.now();
  try {
    const status = await ask("status");
    const version = `${status.version} ${todayInUtc()}`; // on a new day, more may be due
    if (status.loading) showLoading(status);
    else if (version !== shownVersion) show(await ask("overview"));
    shownVersion = status.loading ? null : version;
    renderLiveStatus(status);
  } catch (error) {
    if (!(error instanceof NoAnswer)) throw error;
    shownVersion = null;
    renderStatus("● Offline", "bad", `fadecast view does not answer.${staleness()}`);
  } finally {
    // A very large fleet is asked for less often, so that the page stays quick to use.
    setTimeout(
      poll,
      state.tab ? Math.min(Math.max(POLL_MS, 10 * (performance.now() - began)), LONGEST_POLL_MS) : POLL_MS / 4,
    );
  }
}

async function openReport() {
  show(await reportOverview);
  renderStatus(`Written ${instant(data.report.written)}`, "quiet");
}

function renderForPaperOrScreen() {
  if (!state.tab || byId("main").hidden) return;
  renderAbout(VIEWS[state.tab]);
  renderListing(VIEWS[state.tab], selection());
}

addEventListener("hashchange", () => state.tab && navigate());
addEventListener("beforeprint", renderForPaperOrScreen);
addEventListener("afterprint", renderForPaperOrScreen);
narrowScreen.addEventListener("change", () => state.tab && !isPrinting() && render());
byId("print").onclick = () => print();
if (isReport) openReport();
else poll();
