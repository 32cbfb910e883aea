// Numbers, dates and the names of states, as text.
"use strict";

const NONE = "–";
const DAY_MS = 86_400_000;
const WORDS = { none: "Nothing to do", bom_row_rejected: "Rejected row", bom_row_skipped: "Skipped row" };

const wholeNumbers = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const whole = (value) => (value == null ? NONE : wholeNumbers.format(value));
const hours = (value) => (value == null ? NONE : `${whole(value)} h`);
const percent = (share, digits = 0) => (share == null ? NONE : `${(100 * share).toFixed(digits)}%`);
const times = (factor) => (factor == null ? NONE : `${factor.toFixed(2)}×`);
const counted = (count, thing) => `${whole(count)} ${thing}${count === 1 ? "" : "s"}`;
const nounFor = (count, plural) => (count === 1 ? plural.replace(/s\b/g, "").replace(" and ", " or ") : plural);
const day = (iso) => iso?.slice(0, 10) ?? NONE;
const month = (iso) => iso.slice(0, 7);
const todayInUtc = () => day(new Date().toISOString());
const daysAfter = (iso, days) => day(new Date(Date.parse(iso) + days * DAY_MS).toISOString());
const instant = (iso) => (iso ? `${new Date(iso).toISOString().slice(0, 16).replace("T", " ")} UTC` : NONE);
const joined = (...parts) => parts.filter((part) => part).join(" · ");

function words(name) {
  if (!name) return NONE;
  if (Object.hasOwn(WORDS, name)) return WORDS[name];
  const text = name.replaceAll("_", " ").replace("pc p", "PC_p").replace("ltb", "LTB");
  return text[0].toUpperCase() + text.slice(1);
}

/** Two ends of an interval, of which the upper may be unknown. */
function between(low, high, format) {
  if (low == null || low === high) return "";
  return high == null ? `${format(low)} or more` : `${format(low)} to ${format(high)}`;
}

function ago(iso) {
  const minutes = Math.floor((Date.now() - Date.parse(iso)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 120) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${whole(Math.floor(minutes / 60 / 24))} days ago`;
}

function yearOf(iso) {
  if (!iso) return null;
  const year = Number(iso.slice(0, 4));
  return year + (Date.parse(iso) - Date.UTC(year, 0)) / (Date.UTC(year + 1, 0) - Date.UTC(year, 0));
}
