// For each part number, what its model has learned, and how well its intervals have held.
"use strict";

const NO_PART = "(no part number)";
const FEWEST_SCORED = 100; // readings, before their share says much
const LEAST_HELD = 0.8; // of a 90% interval
const ORIGINS = {
  generic: "This is the built-in model. A model learned from your LEDs takes its place once that forecasts better.",
  learned:
    "This model was learned from your fleet's own readings, and forecast their later hours better than the one before.",
  yours: "You gave this model, and it stays in force whatever the fleet does.",
};

function intervalsNote(model) {
  if (model.scored < FEWEST_SCORED)
    return callout("quiet", "Too few forecasts have been scored to judge its intervals.");
  const text = `Its 90% intervals held ${percent(model.held, 1)} of the next readings.`;
  return model.held < LEAST_HELD
    ? callout("warn", `${text} That is too few: allow more margin than the ranges say.`)
    : callout("good", text);
}

function modelChart({ curve: typical, life_if_10_c_cooler: cooler, life_if_20_percent_less_current: dimmer }) {
  const slower = (name, factor, tone) =>
    factor
      ? [
          curve(
            name,
            typical.hours.map((each) => each * factor),
            typical.outputs,
            OUTPUT_AT_HOURS,
            { width: 1.5, dash: "dash", color: colour(tone) },
          ),
        ]
      : [];
  const traces = [
    curve("A typical LED", typical.hours, typical.outputs, OUTPUT_AT_HOURS),
    ...slower("10 °C cooler", cooler, "info"),
    ...slower("20% less current", dimmer, "good"),
  ];
  return { traces, xaxis: HOURS_AXIS, yaxis: OUTPUT_AXIS };
}

function modelDetail(model) {
  const seen = (range, unit) =>
    range && `${whole(range.lowest)} to ${whole(range.highest)} ${unit} (typically ${whole(range.typical)})`;
  const stresses = [seen(model.temperature_c, "°C"), seen(model.current_ma, "mA")]
    .filter((range) => range)
    .join(" and ");
  const lifeFact = (label, factor, note) =>
    model.curve && [label, factor ? `${times(factor)} life` : NONE, factor ? note : "Not varied enough"];
  const scoring =
    data.report && model.origin === "learned"
      ? "For the score, a model was learned from the first 70% of each life's hours, and forecast the rest."
      : "Each forecast was scored by the reading that followed it, under whichever model was then in force.";
  return {
    summary: [
      heading(model.key, model.states, model.model_version, counted(model.devices, "device")),
      facts(
        ["Intervals held", percent(model.held, 1), `Of ${counted(model.scored, "reading")}`],
        model.curve && ["Typical output", percent(model.output_at_oldest, 1), `At ${hours(model.oldest_hours)}`],
        lifeFact("10 °C cooler", model.life_if_10_c_cooler, `${model.activation_ev} eV`),
        lifeFact("20% less current", model.life_if_20_percent_less_current, `Exponent ${model.current_power}`),
      ),
      intervalsNote(model),
      alertNotes(
        rowsWith("alerts", "kind", "model_outgrown").filter((alert) => (alert.part_number ?? NO_PART) === model.key),
      ),
    ],
    chart: model.curve && (() => modelChart(model)),
    more: [
      el(
        "p",
        {},
        ORIGINS[model.origin],
        model.curve && ` It rests on ${whole(model.lives_learned_from)} lives${stresses && `, at ${stresses}`}.`,
      ),
      smallPrint(
        scoring,
        data.report && model.origin === "yours" && " If you trained it on these readings, that flatters it.",
      ),
      linkLine(
        model.key !== NO_PART &&
          linkTo({ tab: "forecasts", part: model.key }, `List its ${counted(model.devices, "device")}`),
      ),
    ],
  };
}

VIEWS.models = {
  title: "Models",
  many: "parts",
  empty: "Each part number's model appears with its first device.",
  hasNoMessages: true,
  fields: { held: (row) => (row.scored > 0 ? Number((row.covered / row.scored).toFixed(4)) : null) },
  states: (row) => [row.origin, row.scored >= FEWEST_SCORED && row.held < LEAST_HELD && "too_sure"],
  tiles: ["learned", "yours", "generic", "too_sure"],
  search: ["part_number", "model_version"],
  rank: [(row) => -row.devices],
  unexported: ["curve"],
  columns: [
    keyColumn("Part"),
    stateColumn("Model", "origin"),
    numberColumn("Devices", "devices", whole, "minor"),
    numberColumn("Oldest seen", "oldest_hours", hours, "minor"),
    numberColumn("Life if 10 °C cooler", "life_if_10_c_cooler", times, "minor"),
    numberColumn("Scored", "scored", whole, "minor"),
    numberColumn("90% intervals held", "held", (share) => percent(share, 1)),
  ],
  detail: modelDetail,
};
