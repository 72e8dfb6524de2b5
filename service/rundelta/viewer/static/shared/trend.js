// A metric across a suite's runs.

import { formatOf } from "../compare/metric-cards.js";
import { runAddress } from "./addresses.js";
import { lineChart } from "./charts.js";
import { h } from "./dom.js";
import { counted, dateTime, number } from "./format.js";
import { go } from "./place.js";

export function trendChart(page, metric, hasRunPages) {
  return [metricChart(page, metric, hasRunPages, { height: 380 }), trendNote(page)];
}

/** `more` are options of the chart. */
export function metricChart({ trend }, metric, hasRunPages, more) {
  const names = new Map(trend.map((row) => [row.id, row.run]));
  const points = trend.map((row) => ({
    x: row.id,
    y: row.metrics[metric],
    label: [dateTime(row.modified), row.config, row.crashed && "crashed", row.state !== "ready" && row.state].filter(Boolean).join(" · "),
    onpick: hasRunPages ? () => go(runAddress(row.id)) : null,
  }));
  const axes = { yLabel: metric, formatX: (id) => names.get(id), formatY: metric === "pass_rate" ? formatOf(metric) : undefined };
  return lineChart({ title: `${metric} across runs`, series: [{ name: metric, points }], ...axes, ...more });
}

export function trendNote({ trend, total }) {
  const runs = trend.length < total ? `The newest ${number(trend.length)} of ${counted(total, "run")}` : counted(total, "run");
  return h("p", { class: "muted small" }, `${runs}, oldest first. Each is the mean of its own cases, so a step is not a paired comparison.`);
}
