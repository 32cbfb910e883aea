// How fresh the answers are, and what is wrong.
"use strict";

function renderStatus(label, tone, problem) {
  update("status", label);
  byId("status").className = tone;
  const skipped =
    data.unreadable > 0 &&
    `${whole(data.unreadable)} ${isReport ? "rows" : "messages"} could not be read and are not shown.`;
  update("notice", separated([problem, skipped], " "));
  byId("notice").hidden = !(problem || skipped);
}

const staleness = () => (state.tab ? " What you see may be out of date." : "");

/** The page is live only while both Kafka and the daemon are. */
function renderLiveStatus({ loading, error, daemon, heard, newest }) {
  update("freshness", newest && `Newest answer ${ago(newest)}`);
  byId("freshness").title = instant(newest);
  if (error) return renderStatus("● Not live", "bad", `Kafka: ${error}.${staleness()}`);
  if (loading) return renderStatus("● Catching up", "warn");
  if (daemon === "running") return renderStatus("● Live", "good");
  if (daemon === "partly")
    return renderStatus(
      "● Partly live",
      "warn",
      "Some partitions have no worker, so their answers may be out of date.",
    );
  if (daemon !== "stopped") return renderStatus("● No word from the daemon", "warn");
  const since = heard ? ` It was last heard at ${instant(heard)}, ${ago(heard)}.` : "";
  return renderStatus("● Daemon stopped", "bad", `The daemon is not running, so new input gets no answers.${since}`);
}

/** What a report was made from. On paper, the view and its filters too. */
function renderAbout(view) {
  const pairs = (entries) =>
    separated(entries.map(([label, value]) => el("span", {}, `${label}: `, el("strong", {}, named(value)))));
  const asOf = data.report ? data.today : instant(new Date().toISOString());
  update("about", pairs([["As of", asOf], ...Object.entries(data.report?.about ?? {})]));
  byId("about").className = data.report ? "" : "on-paper";
  const date = view.due?.date && (view.due.isFixed() || !state.due) && [view.due.label, view.due.date()];
  update("caption", el("h2", {}, view.title), el("p", {}, pairs([...filtersInWords(view), ...(date ? [date] : [])])));
}
