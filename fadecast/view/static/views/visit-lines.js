// A visit's lines for any date, read off the dates that the devices and the units have published.
"use strict";

const CLEANED_FROM = 0.05; // the share of its output that fouling takes
const NO_TIMES = "It has no date: its readings have no time";

const isBy = (when, date) => Boolean(when) && when <= date;

function linesFromDates(date) {
  const unitsAt = groupedBy("units", "site");
  const alone = rowsOf("forecasts").filter((device) => !rowOf("units", device.unit_id));
  const aloneAt = Map.groupBy(alone, (device) => device.site);
  const sites = sortedBy([...new Set([...unitsAt.keys(), ...aloneAt.keys()])], [(site) => site]);
  return sites.flatMap((site) => {
    const units = sortedBy(unitsAt.get(site) ?? [], [(unit) => unit.key]);
    const parts = [...Map.groupBy(aloneAt.get(site) ?? [], (device) => device.part_number).values()];
    const lines = [
      ...units.flatMap((unit) => unitLines(unit, date)),
      ...parts.flatMap((devices) => deviceLines(devices, date)),
    ];
    return [...lines, ...spareLines(lines)].map((line) => ({ site, ...line }));
  });
}

function unitLines(unit, date) {
  // Without times, a unit's list is for the service interval, whatever the date.
  const isDueByThen = unit.until ? isBy(unit.limit_date_p10, date) : unit.replace_count > 0;
  const isDue = unit.health === "below_limit" || isDueByThen;
  const lines = [cleaning(unit, date), ...(isDue ? replacements(unit) : []), unitCheck(unit, date, isDue)];
  return lines.filter((line) => line).map((line) => ({ unit_id: unit.unit_id, quantity: 1, ...line }));
}

function cleaning(unit, date) {
  const isFouled = unit.output < unit.output_if_cleaned * (1 - CLEANED_FROM);
  const [now, clean] = [percent(unit.output, 1), percent(unit.output_if_cleaned, 1)];
  const line = { action: "clean", reason: `It delivers ${now} of new, and would deliver ${clean} if clean` };
  return (unit.health === "needs_cleaning" || isFouled || isBy(unit.clean_by, date)) && line;
}

function replacements(unit) {
  const reason = `For it to last ${lasting(unit)}. Its limit is ${percent(unit.limit, 1)}`;
  const listed = unit.replace ?? [];
  const byPart = Map.groupBy(listed, (id) => rowOf("forecasts", id)?.part_number ?? null);
  const lines = [...byPart].map(([part_number, devices]) => ({
    part_number,
    devices,
    quantity: devices.length,
    reason,
  }));
  const unlisted = unit.replace_count - listed.length;
  if (unlisted > 0) lines.push({ part_number: null, quantity: unlisted, reason: "The next weakest of its LEDs" });
  return lines.map((line) => ({ action: "replace", ...line }));
}

/** Where the unit's own list does not answer for this date. */
function unitCheck(unit, date, isDue) {
  const check = (reason) => ({ action: "check", reason });
  if (!isDue) {
    if (unit.remaining_hours_p10 == null) return unit.replace_count == null && check(`It has no date: ${unit.withheld}`);
    return !unit.limit_date_p10 && check(NO_TIMES);
  }
  if (unit.replacing_suffices === false) return check("Even with new LEDs it may not last: visit sooner");
  if (!unit.until) return check(NO_TIMES);
  const advice = `For those, run fadecast light visit --by ${date}`;
  return !isBy(date, unit.until) && check(`It may need new LEDs after ${unit.until}. ${advice}`);
}

/** For the devices of one part at one site that are in no unit. */
function deviceLines(devices, date) {
  const isFouled = (device) => device.health === "needs_cleaning" || device.fouling_share >= CLEANED_FROM;
  const isLikely = (device) => isWorn(device) || isBy(device.threshold_date_p50, date);
  const isPossible = (device) => !isLikely(device) && isBy(device.replace_by, date);
  const isUndated = (device) => !device.replace_by && !device.withheld?.startsWith("no crossing");
  const line = (holds, action, reason) => {
    const chosen = column(devices.filter(holds), "key").sort();
    return { action, part_number: devices[0].part_number, devices: chosen, quantity: chosen.length, reason };
  };
  return [
    line(isFouled, "clean", "Fouling takes a part of their output"),
    line(isLikely, "replace", "Likely to be under the threshold by then"),
    { ...line(isPossible, "check", "May be under the threshold by then"), mayBeDue: true },
    line(isUndated, "check", "No date: too few readings, or no times"),
  ].filter(({ quantity }) => quantity > 0);
}

function spareLines(lines) {
  const total = (some) => some.reduce((sum, line) => sum + line.quantity, 0);
  const needing = lines.filter((line) => line.action === "replace" || line.mayBeDue);
  return [...Map.groupBy(needing, (line) => line.part_number)].map(([part_number, own]) => {
    const doubtful = total(own.filter((line) => line.mayBeDue));
    const more = doubtful > 0 ? `, and ${whole(doubtful)} that may be due` : "";
    const reason = `For ${whole(total(own) - doubtful)} to replace${more}`;
    return { action: "bring", part_number, quantity: total(own), reason };
  });
}
