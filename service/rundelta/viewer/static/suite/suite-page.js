// A suite over time: where its metrics changed, and what became of each case.

import { formatOf } from "../compare/metric-cards.js";
import { suiteTrend } from "../compare/served-comparison.js";
import { address, compareAddress } from "../shared/addresses.js";
import { get, pager } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { asText, clipped, counted, percent, signed } from "../shared/format.js";
import { go, link, stated, statedCount, statedList } from "../shared/place.js";
import { region } from "../shared/region.js";
import { metricChart, trendNote } from "../shared/trend.js";
import { keyText } from "../shared/values.js";
import { NUMERIC, badge, card, searchBox, select, setTitle, table, toneOf } from "../shared/widgets.js";
import { PAGE, caseGrid } from "./case-grid.js";

const CHARTS = 4;
const FIRST_CHANGES = 8;
const METADATA_LISTED = 3;

export function suitePage(name) {
  const path = `suites/${encodeURIComponent(name)}`;
  const load = async () => {
    const [trend, changes] = await Promise.all([suiteTrend(name), get(`${path}/changes`, { limit: 1000, wait: 0 })]);
    return { ...changes, trend };
  };
  const metrics = region({ load, draw });
  const read = pager("cases");
  const cases = region({ load: ({ count, ...query }, afresh) => read(`${path}/cases`, query, count, afresh), draw: caseGrid });
  const search = searchBox("Search keys", { loaded: null });
  const grid = h("section", { class: "card", "aria-label": "Cases" }, h("div", { class: "heading" }, h("h2", null, "Cases"), search.element), cases.element);
  function update() {
    search.update();
    metrics.show({ metric: stated("metric"), all: stated("more") !== null });
    cases.show({ state: statedList("state"), q: stated("search"), count: statedCount("loaded", PAGE) });
  }
  return { element: h("div", { class: "stack" }, metrics.element, grid), update, refresh: () => [metrics, cases].forEach((each) => each.refresh()) };
}

function draw(page, { metric, all }) {
  const { suite } = page;
  setTitle(suite.name);
  const actions = [
    link(address("", { suite: suite.id }), { class: "button" }, "Its runs"),
    h("a", { class: "button", href: address("matrix/report", { suite: suite.id }) }, "Matrix"),
  ];
  return [
    h("div", { class: "heading" }, h("div", null, h("p", { class: "muted small" }, "Suite"), h("h1", null, suite.name)), h("div", { class: "row" }, actions)),
    changesCard(page, all),
    charts(page, metric),
  ];
}

/** The one asked for, the first, and then those that changed. */
function charts({ trend, changes }, wanted) {
  const metrics = [...new Set(trend.trend.toReversed().flatMap((row) => Object.keys(row.metrics)))];
  if (!metrics.length) return h("p", { class: "muted" }, "Its runs have no metric to draw.");
  const ofSuite = changes.filter((change) => change.key === null);
  const shown = [...new Set([wanted, metrics[0], ...ofSuite.map((change) => change.metric), ...metrics])].filter((each) => metrics.includes(each));
  const marks = (metric) =>
    ofSuite.filter((change) => change.metric === metric).map((change) => ({ from: change.run_id, to: change.until_id, tone: toneOf(change.signal), label: `${change.kind}: ${levels(change)}` }));
  return card(
    "Metrics",
    metrics.length > CHARTS && select("Metric", metrics, shown[0], (chosen) => go({ metric: chosen })),
    h("div", { class: "columns halves" }, shown.slice(0, CHARTS).map((metric) => metricChart(trend, metric, true, { marks: marks(metric), height: 200 }))),
    trendNote(trend),
  );
}

function levels({ metric, before, after, unit }) {
  return `${[before, after].map(formatOf(metric)).join(" → ")}${unit ? ` ${unit}` : ""}`;
}

function changesCard({ suite, changes, total, note, runs_examined: runs }, all) {
  const row = (change) => {
    const opening = compareAddress(suite.id, [change.previous_id, change.until_id], { tab: "summary", row: change.key });
    const share = change.metric !== "pass_rate" && change.percent !== null && h("span", { class: "muted small" }, ` ${signed(change.percent / 100, percent)}`);
    const differences = change.metadata.slice(0, METADATA_LISTED).map(({ field, baseline, candidate }) => {
      const values = [baseline, candidate].map((value) => clipped(asText(value ?? undefined), 40));
      return h("div", null, h("code", null, field), `: ${values.join(" → ")}`);
    });
    return h(
      "tr",
      null,
      h("th", { scope: "row" }, change.key === null ? change.metric : [keyText(change.key), h("span", { class: "muted small remark" }, ` ${change.metric}`)]),
      h("td", null, link(opening, null, change.kind === "slide" ? `slid from ${change.run} to ${change.until}` : `at ${change.run}`)),
      h("td", NUMERIC, levels(change), share),
      h("td", null, badge(change.signal, change.after > change.before ? "↑" : "↓")),
      h("td", { class: "small" }, differences),
    );
  };
  const shown = all ? changes : changes.slice(0, FIRST_CHANGES);
  return card(
    "Changes",
    total ? table(["Metric", "Where", ["Level", NUMERIC], "Signal", "What else changed"], shown.map(row), { class: "steps" }) : h("p", { class: "muted" }, `No step or slide stands out from the noise of ${counted(runs, "run")}.`),
    shown.length < changes.length && h("div", { class: "row small" }, link({ more: "changes" }, { class: "button" }, `Show ${changes.length - shown.length} more`)),
    note && h("p", { class: "muted small" }, note),
  );
}
