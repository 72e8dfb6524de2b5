// The report's tables: metric by group, and case by group.

import { h } from "../shared/dom.js";
import { counted, NONE, number } from "../shared/format.js";
import { amount, dollars, fold, grid, label, meanAndRange, own, remark, section } from "./parts.js";

const ROWS_AT_FIRST = 15;
const COST_CLASSES = { real: "billed", estimate: "estimated", unavailable: "unavailable" };

export function isSpending(metric) {
  return ["cost", "latency", "tokens"].includes(metric.kind) || (metric.kind === "other" && metric.per === "run");
}

export function costClass(run) {
  return COST_CLASSES[run.cost_class];
}

export function qualitySection(matrix) {
  const metrics = matrix.metrics.filter((metric) => !isSpending(metric));
  if (!metrics.length) return null;
  const table = grid(headings(matrix), metrics.map((metric) => metricRow(matrix, metric)));
  return section("Quality Scores", table, legend(matrix));
}

export function costSection(matrix) {
  const { groups, footnotes } = matrix;
  const rows = matrix.metrics.filter(isSpending).map((metric) => metricRow(matrix, metric));
  if (!rows.length && !footnotes.length) return null;
  const classes = groups.map((group) => [...new Set(group.members.map(costClass).filter(Boolean))].join(", "));
  if (groups.some((group) => group.cost_per_case !== null)) {
    const perCase = groups.map((group) => (group.cost_per_case === null ? NONE : dollars(group.cost_per_case)));
    rows.splice(1, 0, ["Cost per case", ...perCase]);
  }
  if (classes.some((text) => text && text !== COST_CLASSES.estimate)) rows.splice(1, 0, ["Cost source", ...classes]);
  const note = ({ group, detail }) => h("li", null, group !== null && h("strong", null, `${group}: `), detail);
  return section(
    "Cost & Efficiency",
    grid(headings(matrix), rows),
    legend(matrix),
    footnotes.length > 0 && h("ol", { class: "small", "aria-label": "Footnotes" }, footnotes.map(note)),
  );
}

function headings({ groups }) {
  const heading = (group) => [group.name, h("span", { class: "range" }, counted(group.runs.length, "run"), !group.ranked && ", not ranked")];
  return ["Metric", ...groups.map(heading)];
}

function legend({ groups }) {
  const hasRepeats = groups.some((group) => group.runs.length > 1);
  return remark(
    hasRepeats && "Each cell is the mean of a group's runs, above their range. ",
    groups.length > 1 && "Colour marks only a group that is ahead of all the rest (▲) or behind them all (▼) beyond noise.",
    groups.some((group) => !group.ranked) && " A group whose runs all crashed has no figures and is not ranked.",
  );
}

export function metricName(metric, isTied = false) {
  const hints = [
    isSpending(metric) && label(metric).search(/ per | rate/) < 0 && `per ${metric.per}`,
    metric.direction === "unknown" ? null : `${metric.direction} is better`,
    isTied && "all tied",
  ];
  return [label(metric), h("span", { class: "range" }, hints.filter(Boolean).join(" · "))];
}

function metricRow({ groups }, metric) {
  const known = groups.filter((group) => own(group.metrics, metric.name).mean !== null);
  const isTied = known.length > 1 && known.every((group) => group.ranked) && metric.direction !== "unknown" && !metric.best.length;
  return [metricName(metric, isTied), ...groups.map((group) => metricCell(metric, group))];
}

function metricCell(metric, group) {
  const figure = own(group.metrics, metric.name);
  const place = ["best", "worst"].find((end) => metric[end].includes(group.name));
  const isClear = place && metric[`clearly_${place}`].includes(group.name);
  const [tone, sign] = place === "best" ? ["good", "▲ "] : ["bad", "▼ "];
  return h(
    "td",
    { class: ["number", place, isClear && `clear tone-${tone}`].filter(Boolean).join(" ") },
    place && h("span", { class: "place" }, isClear && sign, metric[place].length > 1 ? `tied ${place}` : place),
    meanAndRange(metric, figure),
    sampleSize(metric, group),
  );
}

/** Says so where a figure rests on only some of a group's runs or cases. */
export function sampleSize(metric, group) {
  const { count } = own(group.metrics, metric.name);
  const scored = own(group.scored, metric.name);
  const sizes = [
    count > 0 && count < group.runs.length && `${count} of ${group.runs.length} runs`,
    metric.per === "case" && scored > 0 && scored < group.cases && `${number(scored)} of ${counted(group.cases, "case")}`,
  ].filter(Boolean);
  return sizes.length > 0 && h("span", { class: "range" }, sizes.join(" · "));
}

export function caseSection({ groups, metrics, pairing }, tables) {
  const isLone = groups.length === 1;
  const folded = (table, place) => {
    const metric = metrics.find((each) => each.name === table.metric);
    const size = isLone ? counted(table.total, "case") : `${number(table.total)} of ${counted(pairing.cases, "case")}`;
    const summary = [h("strong", null, label(metric)), " ", h("span", { class: "muted" }, size)];
    return fold(summary, () => caseTable(groups, metric, table), place === 0);
  };
  if (!tables.length) return isLone ? null : section("Cases Where Groups Differ", h("p", null, "No case has different scores in two groups."));
  const order = isLone ? "The worst come first." : "The widest gaps come first.";
  const caveat = "A single case is not tested, so nothing here is coloured.";
  return section(isLone ? "Cases" : "Cases Where Groups Differ", remark(`${order} ${caveat}`), tables.map(folded));
}

function caseTable(groups, metric, { cases, total }) {
  const row = ({ key, input, groups: figures }) => {
    const means = Object.values(figures).map((figure) => figure?.mean).filter(Number.isFinite);
    const best = new Set(means).size > 1 && { higher: Math.max(...means), lower: Math.min(...means) }[metric.direction];
    const name = [key, input && input !== key && h("span", { class: "range" }, input)];
    return [name, ...groups.map((group) => caseCell(metric, own(figures, group.name), best))];
  };
  const table = (shown) => grid(["Case", ...groups.map((group) => group.name)], shown.map(row));
  const holder = h("div", { class: "cases" }, table(cases.slice(0, ROWS_AT_FIRST)));
  const showAll = ({ target }) => {
    holder.replaceChildren(table(cases));
    target.replaceWith(total > cases.length ? remark(`The other ${number(total - cases.length)} are served at /matrix/cases.`) : "");
  };
  const rest = cases.length - ROWS_AT_FIRST;
  return [holder, rest > 0 && h("p", null, h("button", { onclick: showAll }, `Show ${number(rest)} more`))];
}

function caseCell(metric, figure, best) {
  if (!figure?.count) return h("td", { class: "number muted" }, figure ? "no score" : "not run");
  const look = { class: figure.mean === best ? "number best" : "number" };
  const isVerdict = metric.unit === "share" && metric.direction === "higher" && [figure.min, figure.max].every(Number.isInteger);
  if (!isVerdict) return h("td", look, meanAndRange(metric, figure));
  const passes = figure.mean * figure.count;
  const mixed = Math.abs(passes - Math.round(passes)) < 1e-9 ? `${Math.round(passes)} of ${figure.count} pass` : amount(metric, figure.mean);
  return h("td", look, h("span", { class: "mean" }, figure.min === figure.max ? (figure.mean ? "pass" : "fail") : mixed));
}
