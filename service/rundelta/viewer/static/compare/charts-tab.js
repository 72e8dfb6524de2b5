// One metric of a comparison: case by case, and across the suite's runs.

import { scatterChart } from "../shared/charts.js";
import { h } from "../shared/dom.js";
import { counted, number } from "../shared/format.js";
import { go, stated } from "../shared/place.js";
import { redraw, region } from "../shared/region.js";
import { trendChart } from "../shared/trend.js";
import { keyText } from "../shared/values.js";
import { card, select } from "../shared/widgets.js";
import { formatOf } from "./metric-cards.js";

const MOST_LABELS = 9;
const MOST_MOVED_LABELS = 6;

export function chartsTab(source) {
  let summary;
  const choice = h("div", { class: "row" });
  const cases = region({
    load: ({ metric, settings }) => source.values(metric, settings),
    draw: (found) => casesChart(found, summary.deltas.find((row) => row.metric === found.metric), source.isLive),
  });
  const trend = region({ load: () => source.trend(summary), draw: (page, metric) => trendChart(page, metric, source.isLive) });
  const charts = h("div", { class: "columns" }, card("Baseline against candidate", cases.element), card("Across the suite's runs", trend.element));

  function update(latest) {
    summary = latest;
    const metrics = summary.deltas.filter((row) => row.delta !== null).map((row) => row.metric);
    // The pass rate has only four places for a case to be.
    const metric = [stated("metric"), ...metrics.filter((name) => name !== "pass_rate"), ...metrics].find((name) => metrics.includes(name));
    charts.hidden = metric === undefined;
    if (charts.hidden) return redraw(choice, h("p", { class: "muted" }, "No metric has numbers in both runs."));
    redraw(choice, select("Metric", metrics, metric, (name) => go({ metric: name })));
    cases.show({ metric, settings: source.settings() });
    trend.show(metric);
  }

  return { element: h("div", { class: "stack" }, choice, charts), update, refresh: () => [cases, trend].forEach((part) => part.refresh()) };
}

function casesChart({ metric, values, total }, row, isRandom) {
  const places = new Map();
  for (const value of values) {
    const place = `${value.baseline} ${value.candidate}`;
    places.set(place, { first: value, ...places.get(place), count: (places.get(place)?.count ?? 0) + 1 });
  }
  const points = [...places.values()].map(({ first, count }) => ({
    x: first.baseline,
    y: first.candidate,
    label: count > 1 ? counted(count, "case") : keyText(first.key),
    onpick: () => go({ row: first.key }),
  }));
  const [rise, fall] = { higher: ["good", "bad"], lower: ["bad", "good"] }[row?.direction] ?? ["info", "info"];
  const groups = [["higher", rise, 1], ["the same", "plain", 0], ["lower", fall, -1]];
  const moved = points.filter((point) => point.x !== point.y).length;
  const series = groups.map(([name, tone, sign]) => ({
    name: name + ({ good: " (better)", bad: " (worse)" }[tone] ?? ""),
    tone,
    labelled: sign !== 0 && moved <= MOST_MOVED_LABELS,
    points: points.filter((point) => Math.sign(point.y - point.x) === sign),
  }));
  const format = metric === "pass_rate" ? formatOf(metric) : undefined;
  const axes = { xLabel: "baseline", yLabel: "candidate", formatX: format, formatY: format, diagonal: true };
  const drawn = values.length < total ? `${number(values.length)} of ${counted(total, "case")}, ${isRandom ? "chosen at random" : "those that the snapshot holds"}` : counted(total, "case");
  return [
    scatterChart({ title: `${metric}, baseline against candidate`, series: series.filter((each) => each.points.length), ...axes, labelled: points.length <= MOST_LABELS, height: 380 }),
    h("p", { class: "muted small" }, `${drawn}. A case on the dashed line did not move. Click a point to open its first case.`),
  ];
}
