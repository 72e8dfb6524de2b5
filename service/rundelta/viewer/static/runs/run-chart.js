// A run drawn by its view: one point an item, and one chart a field, since fields rarely share a scale.

import { barChart, lineChart, scatterChart } from "../shared/charts.js";
import { h } from "../shared/dom.js";
import { isBlank } from "../shared/fields.js";
import { asText, number } from "../shared/format.js";
import { go } from "../shared/place.js";
import { card, chip, notice, select } from "../shared/widgets.js";
import { CHART_TYPES, viewOf } from "./run-view.js";

const DRAW = { line: lineChart, bar: barChart, scatter: scatterChart };
const CHARTS_UNASKED = 4;
const sum = (values) => values.reduce((total, value) => total + value, 0);
// What `series` may make of a list of numbers.
const REDUCTIONS = new Map([
  ["sum", sum],
  ["mean", (values) => sum(values) / values.length],
  ["median", (values) => (values[(values.length - 1) >> 1] + values[values.length >> 1]) / 2],
  ["min", (values) => values[0]],
  ["max", (values) => values.at(-1)],
  ["range", (values) => values.at(-1) - values[0]],
]);

export function runCharts(run, view, rows) {
  const drawable = run.fields.filter(({ name, type }) => ["number", "boolean"].includes(type) && name !== view.x);
  const metrics = drawable.filter((field) => field.role === "metric");
  const unasked = (metrics.length ? metrics : drawable).slice(0, CHARTS_UNASKED).map((field) => field.name);
  const propsOf = ({ props: named, x }) => (named.length ? named.filter((name) => name !== x) : unasked);
  const props = propsOf(view);
  const offered = [...new Set([...drawable.map((field) => field.name), ...props])];
  const xs = run.fields.filter((field) => field.type !== "composite").map((field) => field.name);
  // A line would suggest an order, which the cases of a run do not have.
  const type = view.chart ?? (view.x === undefined ? "scatter" : "line");
  const settings = new Map(view.series);
  return [
    h(
      "div",
      { class: "row" },
      select("Chart", [...new Set([...CHART_TYPES, asText(type)])], type, (chart) => go({ chart })),
      select("Across", [["-", "position in the file"], ...xs], view.x ?? "-", (x) => go({ x })),
      offered.map((name) => chip(name, () => propsOf(viewOf(run)), (chosen) => go({ props: chosen }), null, name)),
    ),
    props.length
      ? h("div", { class: "columns halves" }, props.map((name) => card(name, oneChart(name, { ...settings.get(name), chart: settings.get(name)?.chart ?? type }, view.x, rows))))
      : h("p", { class: "muted" }, "This run has no numbers to draw."),
  ];
}

function oneChart(name, { chart, metric = "original" }, x, rows) {
  if (metric === "density") return densityChart(name, rows);
  const isDrawn = CHART_TYPES.includes(chart);
  if (!["original", "size", ...REDUCTIONS.keys()].includes(metric)) return notice("warn", `rundelta does not work out the metric "${asText(metric)}".`);
  const across = rows.map(({ position, values }) => (x === undefined ? position : values.get(x)));
  const isNumeric = across.every((value) => isBlank(value) || typeof value === "number");
  const points = rows
    .map(({ position, values }, place) => ({
      x: isNumeric ? across[place] : asText(across[place]),
      y: measured(values.get(name), metric),
      label: `item ${number(position)}`,
    }))
    .filter((point) => !isBlank(point.x));
  // Bars in one place would hide each other.
  const isCrowded = chart === "bar" && new Set(points.map((point) => point.x)).size < points.length;
  const draw = isCrowded ? scatterChart : isDrawn ? DRAW[chart] : barChart;
  return [
    !isDrawn && notice("warn", `rundelta draws line, bar and scatter charts, not "${asText(chart)}". Here it is as bars.`),
    isCrowded && h("p", { class: "muted small" }, `Several items share a value of ${x}, so each is drawn as a point.`),
    draw({ title: name, series: [{ name, points }], xLabel: x ?? "position", yLabel: metric === "original" ? null : metric }),
  ];
}

function densityChart(name, rows) {
  const counts = new Map();
  for (const text of rows.map(({ values }) => asText(values.get(name)))) counts.set(text, (counts.get(text) ?? 0) + 1);
  return barChart({ title: name, series: [{ name: "items", points: [...counts].map(([x, y]) => ({ x, y })) }], yLabel: "items" });
}

function measured(value, metric) {
  if (metric === "size") return value?.length;
  if (metric === "original") return asNumber(value);
  const numbers = [value].flat().map(asNumber).filter(Number.isFinite);
  return numbers.length ? REDUCTIONS.get(metric)(numbers.toSorted((one, other) => one - other)) : null;
}

function asNumber(value) {
  return isBlank(value) || typeof value === "object" || value.trim?.() === "" ? null : Number(value);
}
