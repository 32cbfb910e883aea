// The address holds all that the user has chosen, so a link, a reload and Back each show the same thing again.
"use strict";

const CHOICES = [
  "tab",
  "key",
  "search",
  "site",
  "part",
  "lot",
  "unit",
  "product",
  "lifecycle",
  "due",
  "state",
  "sort",
  "descending",
  "page",
];
const state = {};

const addressOf = (choices) =>
  `#${new URLSearchParams(CHOICES.filter((name) => choices[name]).map((name) => [name, choices[name]]))}`;
const linkTo = (choices, ...content) => el("a", { href: isPrinting() ? null : addressOf(choices) }, content);
const rowLink = (key, content) => linkTo({ ...state, key }, content);

/** A link to a row of another view, or plain text where the page does not have that row. */
const link = (tab, key, content = named(key)) => (rowOf(tab, key) ? linkTo({ tab, key }, content) : content);

/** The site and the date go along among the views that have sites, since one visit takes in all of them. */
function tabAddress(tab) {
  const hasSites = (kind) => VIEWS[kind].filters?.includes("site");
  return addressOf(hasSites(tab) && hasSites(state.tab) ? { tab, site: state.site, due: state.due } : { tab });
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const name of CHOICES) state[name] = given.get(name) ?? "";
  const tabs = Object.keys(VIEWS).filter(hasView);
  const firstFilled = tabs.find((tab) => data.tables[tab]?.rows.length > 0);
  state.tab = [state.tab, data.report?.opens_at, firstFilled, tabs[0]].find((tab) => tabs.includes(tab));
  if (!/^\d{4}-\d\d-\d\d$/.test(state.due) || Number.isNaN(Date.parse(state.due))) state.due = "";
  state.page = Math.max(parseInt(state.page) || 0, 0);
}

function writeAddress() {
  if (location.hash !== addressOf(state)) history.replaceState(null, "", addressOf(state));
}

/** Show the top of the list under other choices. Back undoes it, but takes a search as a whole. */
function change(choices) {
  const goesOnTyping = choices.search && state.search;
  Object.assign(state, { key: "", page: 0 }, choices);
  if (!goesOnTyping) history.pushState(null, "", addressOf(state));
  byId("scroller").scrollTop = 0;
  render();
}
