// Where the data and the chart library come from: packed into a report, or asked of `fadecast view`.
"use strict";

const isReport = byId("packed-overview") !== null;
const reportOverview = isReport && unpack("overview").json();

function unpack(name) {
  const text = atob(byId(`packed-${name}`).textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip")));
}

class NoAnswer extends Error {}

async function ask(path) {
  try {
    const response = await fetch(path, { signal: AbortSignal.timeout(60_000) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return await response.json();
  } catch (cause) {
    throw new NoAnswer(path, { cause });
  }
}

/** The whole message behind a row. */
async function messageOf(kind, { key, position }) {
  if (!isReport) return ask(`detail?${new URLSearchParams({ kind, key })}`);
  const { pack } = (await reportOverview).report;
  return (await unpack(`${kind}-${Math.floor(position / pack)}`).json())[position % pack];
}

let plotlyLoading;

/** The library is large, so it is loaded only for the first chart, once the table is up. */
function loadPlotly() {
  const load = async () => {
    await new Promise(requestAnimationFrame);
    if (isReport) return document.head.append(el("script", {}, await unpack("plotly").text()));
    await new Promise((onload, fail) => {
      const onerror = () => {
        plotlyLoading = null;
        fail(new NoAnswer("the chart library"));
      };
      document.head.append(el("script", { src: "static/plotly.min.js", onload, onerror }));
    });
  };
  return (plotlyLoading ??= load());
}
