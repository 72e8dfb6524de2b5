// A suite: one metric across its runs.

import { suiteTrend } from "../compare/served-comparison.js";
import { address } from "../shared/addresses.js";
import { h } from "../shared/dom.js";
import { go, link, stated } from "../shared/place.js";
import { region } from "../shared/region.js";
import { trendChart } from "../shared/trend.js";
import { select, setTitle } from "../shared/widgets.js";

export function suitePage(name) {
  const { element, show, refresh } = region({ load: () => suiteTrend(name), draw });
  return { element, update: () => show(stated("metric")), refresh };
}

function draw(page, wanted) {
  const { suite, trend } = page;
  const metrics = [...new Set(trend.toReversed().flatMap((row) => Object.keys(row.metrics)))];
  const metric = metrics.includes(wanted) ? wanted : metrics[0];
  setTitle(suite.name);
  const actions = [
    link(address("", { suite: suite.id }), { class: "button" }, "Its runs"),
    h("a", { class: "button", href: address("matrix/report", { suite: suite.id }) }, "Matrix"),
  ];
  return [
    h("div", { class: "heading" }, h("div", null, h("p", { class: "muted small" }, "Suite"), h("h1", null, suite.name)), h("div", { class: "row" }, actions)),
    metric === undefined
      ? h("p", { class: "muted" }, "Its runs have no metric to draw.")
      : [select("Metric", metrics, metric, (chosen) => go({ metric: chosen })), h("section", { class: "card" }, trendChart(page, metric, true))],
  ];
}
