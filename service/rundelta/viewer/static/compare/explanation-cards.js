// What the broken cases share: patterns and failure groups. Each leads to its items.

import { h } from "../shared/dom.js";
import { number, percent, signed } from "../shared/format.js";
import { toJson } from "../shared/json.js";
import { link } from "../shared/place.js";
import { keyText } from "../shared/values.js";
import { NUMERIC, card, signOf, table } from "../shared/widgets.js";

export const UNFILTERED = { status: null, search: null, fields: null, sort: null, only: null, page: null, loaded: null };
const KINDS = { reason: "reason", error: "new error" };

/** The view of a pattern's or a group's cases. `only` filters the items, and unlike `where` leaves the summary whole. */
export function casesOf({ where }, more) {
  return { ...UNFILTERED, tab: "items", only: where, ...more };
}

/** The pattern or group that these conditions give. A snapshot from an earlier release has neither. */
export function groupWith({ patterns = [], failure_groups: groups = [] }, only) {
  return [...patterns, ...groups].find(({ where }) => toJson(where) === toJson(only));
}

export function explanationCards({ patterns = [], failure_groups: groups = [] }) {
  return [patterns.length > 0 && patternsCard(patterns), groups.length > 0 && groupsCard(groups)];
}

function patternsCard(patterns) {
  const headings = ["Cases", "Regressed", "Fixed", "Delta", "The rest", "p"];
  const row = (pattern) => {
    const isLoss = pattern.moved === "worse";
    const count = (total, status) => (total ? link(casesOf(pattern, { status }), null, number(total)) : "0");
    const p = pattern.p_adjusted < 0.001 ? "<0.001" : pattern.p_adjusted.toFixed(3);
    const [own, rest] = changes(pattern);
    const figures = [number(pattern.cases), count(pattern.regressions, "regressed"), count(pattern.fixes, "fixed"), h("strong", { class: "toned" }, own), rest, p];
    return h(
      "tr",
      { class: isLoss ? "tone-bad" : "tone-good" },
      h("th", { scope: "row" }, h("span", { class: "toned" }, signOf(isLoss ? "regressed" : "fixed")), link(casesOf(pattern), { title: pattern.where.join("\n") }, pattern.label)),
      figures.map((figure, place) => h("td", { ...NUMERIC, "data-label": headings[place] }, figure)),
    );
  };
  const metrics = [...new Set(patterns.map(({ metric }) => metric))].join(", ");
  return card(
    "Patterns",
    table(["Cases with", ...headings.map((heading) => [heading, NUMERIC])], patterns.map(row), { class: "explained" }),
    h("p", { class: "muted small" }, `Deltas are of ${metrics}. Each p is corrected for the whole search.`),
  );
}

function changes({ metric, delta, rest_delta: restDelta, ratio, rest_ratio: restRatio }) {
  if (ratio) return [ratio, restRatio].map((each) => signed(each - 1, percent));
  const points = (change) => percent(change).replace("%", " points");
  return [delta, restDelta].map((each) => signed(each, metric === "pass_rate" ? points : number));
}

function groupsCard(groups) {
  const row = (group) => {
    const { key, text } = group.example;
    const kind = h("span", { class: `badge tone-${group.kind === "error" ? "warn" : "plain"}` }, KINDS[group.kind] ?? "output");
    return h(
      "tr",
      null,
      h("th", { scope: "row" }, link(casesOf(group), null, group.label), " ", kind),
      h("td", { ...NUMERIC, "data-label": "Cases" }, number(group.count), !group.complete && "+"),
      h("td", { class: "example" }, link({ tab: "summary", row: key }, null, keyText(key)), text !== group.label && h("span", { class: "muted" }, " ", text)),
    );
  };
  return card("Failure groups", table(["Cause", ["Cases", NUMERIC], ["Example", { class: "example" }]], groups.map(row), { class: "explained" }));
}
