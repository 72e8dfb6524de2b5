// Which gaps between groups are real, by our own paired tests.

import { intervalChart } from "../shared/charts.js";
import { h } from "../shared/dom.js";
import { counted, NONE, number, signed } from "../shared/format.js";
import { amount, fold, grid, label, pValue, remark, section } from "./parts.js";

const ROWS_AT_FIRST = 10;
const MOST_GROUPS_PAIRED = 12;

export function significanceSection({ contrasts, metrics, primary, groups }) {
  const ranks = new Map(groups.map((group, place) => [group.name, place]));
  const every = contrasts
    .map((contrast) => turned(contrast, metrics.find((metric) => metric.name === contrast.metric), ranks))
    .sort((one, other) => ranks.get(one.first) - ranks.get(other.first) || ranks.get(one.second) - ranks.get(other.second));
  const main = every.filter((each) => each.metric.name === primary);
  const rest = metrics.flatMap((metric) => every.filter((each) => each.metric === metric && metric.name !== primary));
  const real = rest.filter(isReal);
  const more = (what, rows, withMetric) => rows.length > 0 && fold(what, () => table(rows, withMetric));
  if (!every.length) return section("Is the Difference Real?", h("p", null, "No two groups scored the same case, so nothing can be tested."));
  return section(
    "Is the Difference Real?",
    main.length > 0 && [
      h("p", null, `${label(main[0].metric)}: ${number(main.filter(isReal).length)} of ${counted(main.length, "gap")} beyond noise.`),
      table(main.slice(0, ROWS_AT_FIRST), false),
      more(counted(main.length - ROWS_AT_FIRST, "more pair"), main.slice(ROWS_AT_FIRST), false),
    ],
    more(`Other metrics: ${counted(real.length, "gap")} beyond noise`, real, true),
    more(`Other metrics: ${counted(rest.length - real.length, "gap")} within noise`, rest.filter((each) => !isReal(each)), true),
    remark(
      "Each pair is tested on the cases that both scored, and p is corrected for the number of tests. ",
      "A gap is beyond noise if p is below 0.05 and repeat runs do not differ as much. Intervals are 95%, and not corrected.",
      groups.length > MOST_GROUPS_PAIRED && " With this many groups, only each metric's best is tested against the others.",
    ),
  );
}

function isReal({ signal }) {
  return ["improved", "regressed", "changed"].includes(signal);
}

/** As the higher-ranked group minus the other. */
function turned(contrast, metric, ranks) {
  const { baseline, candidate, delta, test } = contrast;
  if (ranks.get(candidate) < ranks.get(baseline)) return { ...contrast, metric, first: candidate, second: baseline };
  const opposite = (value) => (test.scale === "ratio" ? 1 / value : -value);
  const interval = test.interval && test.interval.map(opposite).reverse();
  return { ...contrast, metric, first: baseline, second: candidate, delta: -delta || 0, test: { ...test, interval } };
}

function table(contrasts, withMetric) {
  const bounds = contrasts.flatMap(({ delta, test }) => (test.scale === "ratio" ? [] : [delta, ...(test.interval ?? [])]));
  const reach = Math.max(0, ...bounds.map(Math.abs));
  const row = (contrast) => {
    const { metric, first, second, delta, test, pairs } = contrast;
    const isRatio = test.scale === "ratio";
    const [low, high] = test.interval ?? [];
    const bound = (value) => (isRatio ? `×${number(value)}` : gap(metric, value));
    const drawing = { value: delta, low, high, reach, tone: isReal(contrast) ? "info" : "plain", title: "The gap within its interval" };
    return [
      withMetric && label(metric),
      `${first} vs ${second}`,
      finding(contrast),
      gap(metric, delta) + (metric.unit === "share" ? " points" : metric.per === "run" ? " a case" : ""),
      test.interval ? `${bound(low)} to ${bound(high)}` : NONE,
      !withMetric && (isRatio ? "" : intervalChart(drawing)),
      number(pairs),
      pValue(test.p_adjusted),
    ].filter((cell) => cell !== false);
  };
  const headings = [withMetric && "Metric", "Groups", "Finding", "First minus second", "Interval", !withMetric && "", "Cases", "Adjusted p"];
  return grid(headings.filter((each) => each !== false), contrasts.map(row), withMetric ? 3 : 2);
}

function gap(metric, value) {
  return metric.unit === "share" ? signed(value * 100) : signed(value, (each) => amount(metric, each));
}

function finding(contrast) {
  const { better, signal, test, noise, delta } = contrast;
  if (isReal(contrast)) return h("strong", { class: "toned tone-info" }, better === null ? "They differ" : `${better} is better`);
  if (signal === "unchanged") return "The same on every case";
  if (!(test.p_adjusted < 0.05) || test.p_adjusted === null) return "Could be chance";
  if (Math.abs(delta) <= noise * (1 + 1e-9)) return "Repeat runs differ as much";
  return test.scale === "ratio" && test.changed >= 5 ? "Most cases go against the total" : "Too few cases differ";
}
