// Line, bar, scatter and interval charts in SVG. They know nothing of the API.
//
// The first three take { title, series, xLabel, yLabel, formatX, formatY, height } and return an element that draws
// itself at whatever width it is given. A series is { name, points, tone, joined }, and a point is
// { x, y, label, low, high, onpick }. An x is a number or a category; a y that is no number leaves a gap.

import { fill, h, svg } from "./dom.js";
import { clipped, clippedApart, number } from "./format.js";
import { bandScale, linearScale, roundRange, tickText } from "./scales.js";

const LETTER_WIDTH = 6.6;
const COLOURS = 6;
const MOST_MARKERS_ON_A_LINE = 120;
const MOST_TAB_STOPS = 40;
// Series differ in shape as well as in colour.
const SHAPES = {
  circle: "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  square: "M-3.5-3.5h7v7h-7z",
  up: "M0-5.5l5.5 9.5h-11z",
  diamond: "M0-5l5 5l-5 5l-5-5z",
  down: "M0 5.5l5.5-9.5h-11z",
  cross: "M-1.5-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z",
};
const SHAPE_OF_TONE = { good: "up", bad: "down", plain: "circle" };

/** Over categories it also takes `marks`, each { from, to, tone, label }: a step just before `from`, or a slide until `to`. */
export function lineChart(options) {
  return chart(options, (plot, series, index) => {
    const points = plot.isBanded ? series.points : series.points.toSorted((one, other) => one.x - other.x);
    const isAlone = (place) => !isDrawn(points[place - 1]) && !isDrawn(points[place + 1]);
    const marked = points.filter((_, place) => points.length <= MOST_MARKERS_ON_A_LINE || isAlone(place));
    return [line(plot, points), marked.filter(isDrawn).map((point) => marker(plot, series, index, point))];
  });
}

export function barChart(options) {
  return chart({ ...options, banded: true, fromZero: true }, (plot, series, index) => {
    const width = Math.min(56, (plot.x.band * 0.76) / options.series.length);
    return series.points.filter(isDrawn).map((point) => {
      const centre = plot.x.at(point.x) + (index - (options.series.length - 1) / 2) * width;
      const [top, bottom] = [plot.y.at(Math.max(point.y, 0)), plot.y.at(Math.min(point.y, 0))];
      const box = { x: centre - width * 0.47, y: top, width: width * 0.94, height: Math.max(1, bottom - top) };
      return [mark("rect", box, plot, series, point), whisker(plot, point, centre)];
    });
  });
}

/** Also takes `diagonal`, for equal axes with the line y = x, `xFromZero`, and `labelled` (here or in a series) to write each point's label beside it. */
export function scatterChart(options) {
  return chart(options, (plot, series, index) => [
    series.joined && line(plot, series.points.toSorted((one, other) => one.x - other.x)),
    series.points
      .filter(isDrawn)
      .map((point) => [marker(plot, series, index, point), (options.labelled || series.labelled) && pointLabel(plot, point)]),
  ]);
}

/** A small drawing of `value` within `low` to `high`, about a line at `zero`. It spans `reach` on either side. */
export function intervalChart({ value, low, high, zero = 0, reach, tone = "plain", title }) {
  const [width, middle] = [168, 11];
  const known = [value, low, high].filter(Number.isFinite);
  const span = reach || Math.max(...known.map((each) => Math.abs(each - zero)), 0) || 1;
  const at = (each) => width / 2 + Math.max(-1, Math.min(1, (each - zero) / span)) * (width / 2 - 8);
  const size = { width, height: 2 * middle, viewBox: `0 0 ${width} ${2 * middle}` };
  return svg(
    "svg",
    { class: `interval tone-${tone}`, role: "img", "aria-label": title, ...size },
    title && svg("title", null, title),
    svg("path", { class: "grid", d: `M0 ${middle}H${width}` }),
    svg("path", { class: "axis", d: `M${width / 2} 0V${2 * middle}` }),
    Number.isFinite(low) && Number.isFinite(high) && svg("path", { class: "span", d: `M${at(low)} ${middle}H${at(high)}` }),
    Number.isFinite(value) && svg("circle", { class: "mark", cx: at(value), cy: middle, r: 4 }),
  );
}

function chart(options, drawSeries) {
  const { title, series } = options;
  if (!series.some((each) => each.points.some(isDrawn))) return h("p", { class: "muted" }, "There are no numbers to draw.");
  const height = options.height ?? 260;
  const canvas = svg("svg", { height, role: "group", "aria-label": title });
  const figure = h("figure", { class: "chart" }, canvas, series.length > 1 && legend(series));
  let drawnWidth = 0;
  new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width < 80 || contentRect.width === drawnWidth) return;
    drawnWidth = contentRect.width;
    const plot = layOut(options, drawnWidth, height);
    const groups = series.map((each, index) => svg("g", { class: colour(each, index) }, drawSeries(plot, each, index)));
    fill(canvas, axes(plot), options.marks?.map((each) => change(plot, each)), groups);
  }).observe(figure);
  return figure;
}

function layOut(options, width, height) {
  const points = options.series.flatMap((each) => each.points);
  const drawn = points.filter(isDrawn);
  const isBanded = options.banded || points.some((point) => typeof point.x !== "number");
  const heights = drawn.flatMap((point) => [point.y, point.low, point.high, options.diagonal ? point.x : null]);
  const yRange = roundRange([...heights.filter(Number.isFinite), ...(options.fromZero ? [0] : [])], 5);
  const yTick = options.formatY ?? tickText;
  const left = Math.max(...yRange.ticks.map((tick) => yTick(tick).length)) * LETTER_WIDTH + 14;
  const box = { left, right: width - 18, top: options.yLabel ? 28 : 12, bottom: height - (options.xLabel ? 44 : 26) };
  let x, xTick;
  if (isBanded) {
    const categories = [...new Set(points.map((point) => point.x))];
    const letters = Math.max(14, Math.floor((box.right - left) / categories.length / LETTER_WIDTH) - 2);
    const texts = clippedApart(categories.map((category) => String(options.formatX?.(category) ?? category)), letters);
    const ticks = new Map(categories.map((category, index) => [category, texts[index]]));
    xTick = (category) => ticks.get(category);
    const longest = categories.reduce((most, category) => Math.max(most, xTick(category).length), 0);
    x = bandScale(categories, left, box.right, longest * LETTER_WIDTH + 10);
  } else {
    const widths = [...drawn.map((point) => point.x), ...(options.xFromZero ? [0] : [])];
    const xRange = options.diagonal ? yRange : roundRange(widths, Math.max(2, width / 90));
    x = linearScale(xRange, left + 8, box.right - 8);
    xTick = options.formatX ?? tickText;
  }
  const y = linearScale(yRange, box.bottom, box.top);
  return { ...box, options, height, isBanded, x, y, xTick, yTick, count: drawn.length, labels: [] };
}

function axes({ options, left, right, bottom, height, x, y, xTick, yTick }) {
  const [low, high] = [y.ticks[0], y.ticks.at(-1)];
  const { xLabel, yLabel } = options;
  return [
    y.ticks.map((tick) => [
      svg("path", { class: tick === 0 ? "axis" : "grid", d: `M${left} ${y.at(tick)}H${right}` }),
      svg("text", { x: left - 8, y: y.at(tick) + 4, "text-anchor": "end" }, yTick(tick)),
    ]),
    x.ticks.map((tick) => svg("text", { x: x.at(tick), y: bottom + 19, "text-anchor": "middle" }, xTick(tick))),
    xLabel && svg("text", { class: "label", x: (left + right) / 2, y: height - 5, "text-anchor": "middle" }, xLabel),
    yLabel && svg("text", { class: "label", x: 0, y: 12 }, yLabel),
    options.diagonal && svg("path", { class: "axis dashed", d: `M${x.at(low)} ${y.at(low)}L${x.at(high)} ${y.at(high)}` }),
  ];
}

function change({ x, left, top, bottom }, { from, to, tone, label }) {
  if (x.at(to) === undefined) return null;
  const [start, end] = [from, to].map((each) => (x.at(each) ?? left + x.band / 2) - x.band / 2);
  const box = { x: start - 1, y: top, width: end - start + 2, height: bottom - top };
  return svg("rect", { class: `${from === to ? "step" : "slide"} tone-${tone}`, ...box }, svg("title", null, label));
}

function line({ x, y }, points) {
  const steps = points.map((point, index) =>
    isDrawn(point) ? `${isDrawn(points[index - 1]) ? "L" : "M"}${x.at(point.x)} ${y.at(point.y)}` : "",
  );
  return svg("path", { class: "line", d: steps.join("") });
}

function marker(plot, series, index, point) {
  const centre = plot.x.at(point.x);
  const place = { d: shape(series, index), transform: `translate(${centre} ${plot.y.at(point.y)})` };
  return [whisker(plot, point, centre), mark("path", place, plot, series, point)];
}

function mark(tag, attributes, { options, count }, series, point) {
  const x = options.formatX?.(point.x) ?? (typeof point.x === "number" ? number(point.x, 6) : point.x);
  const y = options.formatY?.(point.y) ?? number(point.y, 6);
  const text = [point.label, `${options.xLabel ?? ""} ${x}`.trim(), `${options.yLabel ?? series.name ?? ""} ${y}`.trim()];
  const picking = point.onpick && {
    role: "link",
    tabindex: count <= MOST_TAB_STOPS ? 0 : null,
    onclick: point.onpick,
    onkeydown: (event) => event.key === "Enter" && point.onpick(),
  };
  return svg(tag, { class: "mark", ...attributes, ...picking }, svg("title", null, text.filter(Boolean).join("\n")));
}

function whisker({ y }, { low, high }, centre) {
  if (!Number.isFinite(low) || !Number.isFinite(high) || low === high) return null;
  return svg("path", { class: "whisker", d: `M${centre - 4} ${y.at(low)}h8m-4 0V${y.at(high)}m-4 0h8` });
}

/** Beside its point, on the side with more room, and moved down past any label that is in the way. */
function pointLabel(plot, point) {
  const text = clipped(point.label ?? "", 28);
  const [centre, width] = [plot.x.at(point.x), text.length * LETTER_WIDTH];
  const isOnLeft = centre > (plot.left + plot.right) / 2;
  const start = isOnLeft ? centre - 9 - width : centre + 9;
  let y = plot.y.at(point.y) - 5;
  const collides = (other) => Math.abs(other.y - y) < 13 && other.start < start + width && start < other.start + other.width;
  while (plot.labels.some(collides)) y += 13;
  plot.labels.push({ start, width, y });
  return svg("text", { class: "label", x: isOnLeft ? start + width : start, y, "text-anchor": isOnLeft ? "end" : "start" }, text);
}

function legend(series) {
  const swatch = (each, index) =>
    svg("svg", { class: colour(each, index), viewBox: "-7 -7 14 14" }, svg("path", { class: "mark", d: shape(each, index) }));
  return h("figcaption", null, series.map((each, index) => h("span", null, swatch(each, index), each.name)));
}

function shape(series, index) {
  return SHAPES[SHAPE_OF_TONE[series.tone]] ?? Object.values(SHAPES)[(index + Math.floor(index / COLOURS)) % COLOURS];
}

function colour(series, index) {
  return series.tone ? `tone-${series.tone}` : `series-${index % COLOURS}`;
}

function isDrawn(point) {
  return Number.isFinite(point?.y) && (typeof point.x === "string" || Number.isFinite(point.x));
}
