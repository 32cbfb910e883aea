// Small pieces of the page. Everything is built by `el`, which takes strings as text and never as markup.
"use strict";

const STATES_BY_TONE = {
  good: "healthy covered none decided active learned yours bring no_finding",
  info: "untrusted forecast later info declining check redesign_pays",
  warn: `near_threshold due_soon needs_cleaning low_output near_limit announced watch soon open warning last_buy clean
    runs_hot too_sure match_in_doubt`,
  bad: `below_threshold below_limit ended short urgent overdue critical replace wears_fast bom_row_rejected
    has_urgent_parts`,
};
const TONES = new Map(
  Object.entries(STATES_BY_TONE).flatMap(([tone, names]) => names.split(/\s+/).map((name) => [name, tone])),
);

const toneOf = (name) => TONES.get(name) ?? "quiet";
const byId = (id) => document.getElementById(id);

/** Children that are null, false or empty are left out, and so are attributes that are null. */
function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null) continue;
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

/** Leaves an unchanged part of the page alone, so that an update does not take the focus or close an open menu. */
function update(id, ...children) {
  const element = byId(id);
  const fresh = fill(element.cloneNode(), children);
  if (fresh.isEqualNode(element)) return;
  const focusable = () => [...element.querySelectorAll("a, button, select")];
  const focused = focusable().indexOf(document.activeElement);
  fill(element, [...fresh.childNodes]);
  if (focused >= 0) focusable()[focused]?.focus({ preventScroll: true });
}

/** A name of the user's, whole and as typed: with its spaces, and in its own direction of writing. */
const named = (text) => text && el("bdi", { title: text }, text);
const separated = (items, mark = " · ") =>
  items
    .filter((item) => item)
    .flatMap((item) => [mark, item])
    .slice(1);
const badge = (name) => name && el("span", { class: `badge ${toneOf(name)}` }, words(name));
const callout = (tone, ...text) => el("p", { class: `callout ${tone}` }, text);
const smallPrint = (...text) => el("p", { class: "muted small" }, text);
const section = (title, items) => items?.length > 0 && el("div", {}, el("h3", {}, title), items);
const bullets = (title, items) =>
  items?.length > 0 &&
  section(title, [
    el(
      "ul",
      {},
      items.map((item) => el("li", {}, item)),
    ),
  ]);

function heading(title, states = [], ...subtitle) {
  const parts = subtitle.map((part) => (typeof part === "string" ? named(part) : part));
  return el("div", {}, el("h2", {}, named(title), states.map(badge)), el("p", { class: "muted" }, separated(parts)));
}

/** Each fact is a label, a value and any lines of small print. */
function facts(...items) {
  const fact = ([label, value, ...notes]) =>
    el(
      "div",
      {},
      el("dt", {}, label),
      el(
        "dd",
        {},
        value,
        notes.map((note) => note && el("small", {}, note)),
      ),
    );
  return el("dl", { class: "facts" }, items.filter((item) => item).map(fact));
}

/** The entries of an object that have a value: the frames of a report hold null where a message has no field. */
const present = (values) => Object.entries(values ?? {}).filter(([, value]) => value != null);

function bar(label, share, figure, tone = "") {
  const length = el("i", { style: `width: ${100 * Math.min(Math.max(share, 0), 1)}%` });
  return el("div", { class: `bar ${tone}` }, el("span", {}, label), length, el("span", { class: "number" }, figure));
}

function bars(title, values, format, full = Math.max(...present(values).map(([, value]) => Math.abs(value)))) {
  return section(
    title,
    present(values).map(([name, value]) => bar(words(name), Math.abs(value) / (full || 1), format(value))),
  );
}
