// Cases: how to resolve an obsolete part, or what was decided.
"use strict";

const CASE_STATES = ["open", "decided"];
const BASES = { decision: "Your decision", history: "From your decided cases", planner: "From feasibility and costs" };

function adviceSections(advice) {
  // Two files may each number their cases from 1, so an id alone proves nothing.
  const isListed = (other) =>
    rowsWith("resolutions", "key", other.case_id).some(
      (row) => row.state === "decided" && row.part_number == other.part_number,
    );
  const similar = (other) => [
    isListed(other) ? link("resolutions", other.case_id) : named(other.case_id),
    `: ${words(other.resolution)}, ${percent(other.similarity)} alike`,
  ];
  return [
    bars("Chance that you would decide so", advice.probabilities, percent, 1),
    bullets(advice.state === "decided" ? "Decided on these facts" : "Why", advice.reasons),
    ruledOut(advice.ruled_out),
    bullets("Similar decided cases", advice.similar?.map(similar)),
  ];
}

function caseDetail(found, row) {
  const { advice } = found;
  return {
    summary: [
      heading(found.case_id, row.states, found.part_number, found.automatic && "opened by its LTB date"),
      facts(
        ["Resolution", words(found.resolution), BASES[found.source]],
        advice && ["Advised before", words(advice.resolution), BASES[advice.source]],
      ),
      found.unfamiliar && callout("warn", "This case is unlike the decided ones."),
      found.uncertain && callout("warn", "No resolution is clearly ahead."),
    ],
    more: [
      adviceSections(found),
      section("Facts that would improve the answer", found.missing?.join(", ")),
      advice && [el("h2", { class: "part" }, "The advice before the decision"), adviceSections(advice)],
      related(found.part_number),
    ],
  };
}

VIEWS.resolutions = {
  title: "Cases",
  many: "cases",
  empty: "A case opens when a part's LTB date comes within its lead time. To send yours: fadecast send cases FILE",
  states: (row) => [row.state],
  tiles: CASE_STATES,
  search: ["case_id", "part_number"],
  rank: [(row) => placeIn(CASE_STATES, row.state)],
  unexported: ["states"],
  columns: [
    keyColumn("Case"),
    nameColumn("Part", "part_number"),
    stateColumn("State", "state"),
    { title: "Resolution", field: "resolution", show: words },
    numberColumn("Chance", "probability", percent, "minor"),
    {
      title: "Caution",
      field: "unfamiliar",
      style: "minor",
      show: (_, row) => joined(row.unfamiliar && "Unfamiliar", row.uncertain && "Uncertain"),
    },
  ],
  detail: caseDetail,
};
