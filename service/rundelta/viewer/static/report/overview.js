// The report's first tab: all groups side by side.

import { scatterChart } from "../shared/charts.js";
import { h } from "../shared/dom.js";
import { counted, dateTime } from "../shared/format.js";
import { anovaSection } from "./anova.js";
import { amount, dollars, label, meanAndRange, own, prose, remark, section } from "./parts.js";
import { significanceSection } from "./significance.js";
import { caseSection, costSection, isSpending, qualitySection, sampleSize } from "./tables.js";

const SCORES_ON_A_CARD = 4;
const SPENDING_ON_A_CARD = ["cost_usd", "wall_clock_s", "tokens.output", "num_turns"];
const SETTINGS_ON_A_CARD = 2;
const MOST_CARDS = 12;
// Past these, names in the plot would be cut or would bury each other.
const MOST_NAMED_POINTS = 8;
const LONGEST_POINT_NAME = 28;
const BADGE_TONES = { "Best Value": "good", "Highly Variable": "warn", "Not Viable": "bad" };

export function comparisonTab({ matrix, overview, tables }, address) {
  const { analysis, groups, warnings } = matrix;
  const cards = groups
    .filter((group, place) => place < MOST_CARDS || group.badges.includes("Best Value"))
    .map((group) => groupCard(matrix, group, address));
  return h(
    "div",
    { class: "stack" },
    overview && section("Overview", prose(overview)),
    warnings.length > 0 && warningNotice(matrix),
    analysisSection(analysis.bottom_line),
    groups.length > 0 && [
      h("div", { class: "group-cards" }, cards),
      groups.length > cards.length && remark(`Only the leading groups have a card. The tables have all ${groups.length} groups.`),
      groups.length > 1 && significanceSection(matrix),
      matrix.anova && anovaSection(matrix),
      frontierSection(matrix),
      qualitySection(matrix),
      costSection(matrix),
      analysisSection(analysis.where_each_model_shined),
      h("div", { class: "columns" }, analysisSection(analysis.shared_weaknesses), analysisSection(analysis.recommendations)),
      caseSection(matrix, tables),
    ],
  );
}

function warningNotice({ warnings, comparable }) {
  const lead = comparable ? "Before you read on" : "These runs are not fully comparable";
  const list = h("ul", null, warnings.map((warning) => h("li", null, warning.detail)));
  return h("div", { class: `notice tone-${comparable ? "info" : "warn"}`, role: "note" }, h("strong", null, lead), list);
}

function analysisSection({ title, text, author, written, stale }) {
  const source = author ? `Written by ${author}, ${dateTime(written)}.` : "Worked out from the numbers.";
  const doubt = stale && h("p", { class: "notice tone-warn" }, "The runs have changed since this was written.");
  return section(title, doubt, prose(text), remark(source));
}

export function badges(group) {
  return group.badges.map((name) =>
    h("p", { class: "small" }, h("span", { class: `badge tone-${BADGE_TONES[name]}` }, name), " ", group.badge_reasons[name]),
  );
}

function groupCard(matrix, group, address) {
  const named = (names) => [...new Set(names)].flatMap((name) => matrix.metrics.filter((metric) => metric.name === name));
  const others = matrix.metrics.filter((metric) => metric.kind === "quality").map((metric) => metric.name);
  const telling = [...matrix.discriminating, ...others].filter((name) => name !== matrix.primary);
  const scores = named([matrix.primary, ...[...new Set(telling)].slice(0, SCORES_ON_A_CARD)]);
  const spent = matrix.metrics.filter(isSpending).map((metric) => metric.name);
  const usual = named(SPENDING_ON_A_CARD);
  const spending = (usual.length > 1 ? usual : named(spent).slice(0, 4)).filter((metric) => !scores.includes(metric));
  const line = (metric) =>
    h(
      "div",
      null,
      h("dt", null, label(metric), isSpending(metric) && h("span", { class: "range per" }, `per ${metric.per}`), sampleSize(metric, group)),
      h("dd", null, meanAndRange(metric, own(group.metrics, metric.name))),
    );
  return h(
    "section",
    { class: "card group-card", "aria-label": group.name },
    h("h2", null, h("a", { href: address(group) }, group.name)),
    remark(`${counted(group.runs.length, "run")} · ${counted(group.cases, "case")}`),
    unnamedSettings(matrix, group),
    [scores, spending].map((metrics) => metrics.length > 0 && h("dl", null, metrics.map(line))),
    badges(group),
  );
}

/** What differs along with the fields in a group's name, and so may as well be the cause of a gap. */
export function unnamedSettings({ group_by }, { configuration }, most = SETTINGS_ON_A_CARD) {
  const others = Object.entries(configuration).filter(([field]) => !group_by.split(",").includes(field));
  const shown = others.slice(0, most).map(([field, value]) => `${field}: ${value}`);
  if (others.length > most) shown.push(`${others.length - most} more`);
  return shown.length > 0 && h("p", { class: "muted small settings" }, shown.join(" · "));
}

function frontierSection({ groups, metrics, primary, pareto, footnotes }) {
  if (!pareto.length) return null;
  const metric = metrics.find((each) => each.name === primary);
  const point = (group) => {
    const { mean, min, max } = own(group.metrics, primary);
    return { x: group.cost_per_case, y: mean, low: min, high: max, label: isNumbered ? String(placed.indexOf(group) + 1) : group.name };
  };
  const unplaced = groups.filter((group) => !group.ranked || group.cost_per_case === null || own(group.metrics, primary).mean === null);
  const placed = groups.filter((group) => !unplaced.includes(group));
  if (placed.length < 2) return null;
  const isNumbered = placed.length > MOST_NAMED_POINTS || placed.some((group) => group.name.length > LONGEST_POINT_NAME);
  const series = [
    { name: "On the frontier", joined: true, points: placed.filter((group) => pareto.includes(group.name)).map(point) },
    { name: "Off the frontier", points: placed.filter((group) => !pareto.includes(group.name)).map(point) },
  ].filter((each) => each.points.length);
  return section(
    "Cost and Quality",
    scatterChart({
      title: `${label(metric)} against cost per case`,
      series,
      xLabel: "Cost per case",
      yLabel: `${label(metric)} (${metric.direction} is better)`,
      formatX: dollars,
      formatY: (value) => amount(metric, value),
      height: 300,
      labelled: true,
    }),
    isNumbered && h("ol", { class: "small point-names" }, placed.map((group) => h("li", null, group.name))),
    remark(
      "A group is on the frontier if no other is at least as cheap and as good, going by the means.",
      placed.some((group) => group.runs.length > 1) && " Whiskers span its runs.",
      footnotes.some((each) => each.code === "mixed_cost_sources") && " The costs are of different kinds: see the footnotes below.",
      unplaced.length > 0 && ` Not drawn, for lack of a cost or of enough scores: ${unplaced.map((group) => group.name).join(", ")}.`,
    ),
  );
}
