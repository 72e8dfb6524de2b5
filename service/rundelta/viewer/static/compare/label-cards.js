// How each class did, and how far people agree with the judge.

import { h } from "../shared/dom.js";
import { counted, number, percent, signed } from "../shared/format.js";
import { link, statedList } from "../shared/place.js";
import { keyText } from "../shared/values.js";
import { NUMERIC, card, table } from "../shared/widgets.js";

const FIRST_CLASSES = 12;
const FIRST_DISPUTES = 5;
const SHADES = 4;
// A longer heading is turned on its side, so that the columns stay narrow.
const LONGEST_UPRIGHT = 4;
const LONGEST_HEADING = 28;
const MOST_ROOMY_COLUMNS = 8;
const MEASURES = [["precision", "Precision"], ["recall", "Recall"], ["f1", "F1"]];
const TO_ITEMS = { tab: "items", sort: "regressions", status: null, search: null, fields: null, page: null, loaded: null };

export function labelCards(summary) {
  // A snapshot holds no address of a daemon, and only a daemon can apply `where`.
  const isLive = /^https?:/.test(summary.compare_url);
  const toCases = (where, attributes, ...children) =>
    isLive && where
      ? link({ ...TO_ITEMS, where: [...new Set([...statedList("where"), ...where])] }, attributes, children)
      : h("span", attributes, children);
  const { labels, agreement = [] } = summary;
  return [
    labels && h("div", { class: "labels" }, classesCard(labels, toCases), confusionCard(labels, toCases, isLive)),
    agreement.length > 0 && card("Agreement with the judge", h("div", { class: "columns" }, agreement.map(agreementPart))),
  ];
}

function classesCard({ reading, classes, macro, gold, predicted, total_classes: total, beyond_chance: clear, left_out: out }, toCases) {
  const more = statedList("more");
  const shown = classes.filter((row, place) => more.includes("classes") || place < FIRST_CLASSES || clear.includes(row.label));
  const row = (each) =>
    h(
      "tr",
      { class: each === macro && "average" },
      h("th", { scope: "row" }, toCases(each.where, null, inWords(each.label)), h("div", { class: "muted small remark" }, counted(each.cases, "case"))),
      MEASURES.map(([name, title]) => changeCell(each[name], title)),
    );
  return card(
    "Classes",
    h("p", null, reading),
    table(["Class", ...MEASURES.map(([, title]) => [title, NUMERIC])], [macro, ...shown].map(row), { class: "classes" }),
    shown.length < classes.length && h("div", { class: "row small" }, link({ more: [...more, "classes"] }, { class: "button" }, `Show ${classes.length - shown.length} more`)),
    h(
      "p",
      { class: "muted small" },
      h("code", null, predicted), " against ", h("code", null, gold), ". ",
      classes.length < total && `Of ${number(total)} classes, the ${classes.length} whose F1 moved most clearly are listed. `,
      "Changes are in points. Each 95% interval is for its figure alone, so among many, some miss zero by chance.",
      Object.values(out).some(Boolean) && " Filtering by a class also finds its cases that were left out.",
    ),
  );
}

function changeCell({ baseline, candidate, delta, interval }, title) {
  const points = (value) => signed(Math.round(value * 1000) / 10);
  const bounds = interval && [" ", h("span", { class: "muted" }, `(${interval.map(points).join(" to ")})`)];
  return h(
    "td",
    { ...NUMERIC, "data-measure": title },
    h("div", null, `${percent(baseline)} → ${percent(candidate)}`),
    delta !== null && h("div", { class: "small" }, h("strong", null, points(delta)), bounds),
  );
}

/** The sign says which way a cell moved and the hatching that this is worse, so that colour only repeats them. */
function confusionCard({ confusion: { rows, columns, baseline, candidate, where }, total_classes: total }, toCases, isLive) {
  const changes = candidate.map((cells, row) => cells.map((count, column) => count - baseline[row][column]));
  const largest = Math.max(...changes.flat().map(Math.abs));
  const cases = (count) => number(Math.round(count * 100) / 100);
  const cell = (row, column) => {
    const [before, after, change] = [baseline, candidate, changes].map((matrix) => matrix[row][column]);
    const isRight = rows[row] === columns[column];
    const way = change === 0 ? "same" : change > 0 === isRight ? "better" : "worse";
    const shade = change && Math.ceil(SHADES * Math.sqrt(Math.abs(change) / largest));
    const title = `${rows[row]} predicted as ${columns[column]}: ${cases(before)} → ${cases(after)}${change ? `, ${way}` : ""}`;
    const figures = [h("strong", null, signed(change, cases)), h("small", null, `${cases(before)}→${cases(after)}`)];
    return h("td", { class: `${way} shade-${shade}${isRight ? " right" : ""}` }, (before > 0 || after > 0) && toCases(where[row][column], { title, "aria-label": title }, figures));
  };
  const isTurned = columns.length > 5 && columns.some((name) => name.length > LONGEST_UPRIGHT);
  const heading = (scope) => (name) => h("th", { scope, title: name }, h("span", null, inWords(shortened(name))));
  const matrix = h(
    "table",
    { class: `confusion${isTurned ? " turned" : ""}${columns.length > MOST_ROOMY_COLUMNS ? " dense" : ""}` },
    h("thead", null, h("tr", null, h("td", { class: "muted small" }, h("div", null, "predicted →"), h("div", null, "gold ↓")), columns.map(heading("col")))),
    h("tbody", null, rows.map((name, row) => h("tr", null, heading("row")(name), columns.map((_, column) => cell(row, column))))),
  );
  const key = (kind, text) => h("span", null, h("i", { class: kind }), text);
  return card(
    "Change in the confusion matrix",
    h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "Confusion matrix" }, matrix),
    h("div", { class: "row small confusion-key" }, key("worse shade-3", "worse"), key("better shade-3", "better"), key("right", "right answers")),
    h(
      "p",
      { class: "muted small" },
      "Each cell is the change in its number of cases. ",
      rows.length < total && `It shows ${rows.length} of ${number(total)} classes, those whose mistakes changed most. `,
      isLive && where.flat().some(Boolean) && "A cell opens its cases, in the run that has more of them.",
    ),
  );
}

function inWords(name) {
  return name.split(/(?<=[_./])/).map((word) => [word, h("wbr")]);
}

/** Names of classes often begin alike, so the end stays. */
function shortened(name) {
  const letters = [...name];
  return letters.length > LONGEST_HEADING ? `${letters.slice(0, 11).join("")}…${letters.slice(12 - LONGEST_HEADING).join("")}` : name;
}

function agreementPart({ run, source, rater, metric, reading, disputes, disputed }) {
  const [name, more] = [`disputes ${[run, source, rater, metric].join(" ")}`, statedList("more")];
  const shown = more.includes(name) ? disputes : disputes.slice(0, FIRST_DISPUTES);
  const who = source === "field" ? rater : rater ? `Notes by ${rater}` : "Unsigned notes";
  const row = ({ key, rater: theirs, judge }) =>
    h("tr", null, h("th", { scope: "row" }, link({ tab: "summary", row: key }, { "data-row": key, "data-focus": `${name} ${key}` }, keyText(key))), h("td", null, theirs), h("td", null, judge));
  return h(
    "div",
    { class: "stack agreement" },
    h("h3", null, who, h("span", { class: "muted remark" }, ` · ${run}`)),
    h("p", null, reading),
    shown.length > 0 && table(["In dispute", source === "field" ? "Person" : "Note", "Judge"], shown.map(row)),
    disputed > shown.length &&
      h(
        "div",
        { class: "row small" },
        shown.length < disputes.length && link({ more: [...more, name] }, { class: "button" }, `Show ${disputes.length - shown.length} more`),
        h("span", { class: "muted" }, `${shown.length} of ${counted(disputed, "dispute")}`),
      ),
  );
}
