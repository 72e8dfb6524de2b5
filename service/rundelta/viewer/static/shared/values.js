// A value from a run, or a field's two values side by side.

import { h, isWebUrl, webLink } from "./dom.js";
import { asText, clipped, clippedApart, signed } from "./format.js";
import { toJson } from "./json.js";
import { markedWords } from "./words.js";

export const SHORT = 13;
const BRIEF = 320;
const DIGITS = 6;
const LEAD_IN = 60;
const NAME_IN_A_COLUMN = 20;

export function briefValue(value) {
  return isWebUrl(value) ? webLink(value, clipped(value, BRIEF)) : clipped(spelled(tidy(value)), BRIEF);
}

export function wholeValue(value) {
  return isWebUrl(value) ? webLink(value) : spelled(value, 2);
}

/** Both values as nodes, with the words that differ marked. Cut short, they begin near the first difference. */
export function changedValues(before, after, isWhole) {
  let texts = [before, after].map((value) => (isWhole ? spelled(value, 2) : spelled(tidy(value))));
  // Only quotes tell "7" from 7, and only the last digits some numbers.
  if (texts[0] === texts[1]) texts = [before, after].map((value) => toJson(value) ?? spelled(value));
  if (!isWhole) {
    let same = 0;
    while (same < texts[0].length && texts[0][same] === texts[1][same]) same++;
    const start = same > 2 * LEAD_IN ? Math.max(texts[0].lastIndexOf(" ", same - LEAD_IN), same - 2 * LEAD_IN) : 0;
    texts = texts.map((text) => clipped((start ? "…" : "") + text.slice(start), BRIEF));
  }
  const hasWords = [before, after].every((value) => typeof value === "string" ? !isWebUrl(value) : typeof value === "object" && value !== null);
  return hasWords && texts.some((text) => text.length > SHORT) ? markedWords(...texts) : texts.map((text, side) => (isWebUrl([before, after][side]) ? webLink([before, after][side], text) : text));
}

export function deltaText(change) {
  return change?.delta ? h("span", { class: "delta" }, ` (${signed(change.delta)})`) : null;
}

/** A row of a table with a column for each run. `remark` stands after the field's name. */
export function fieldRow(name, values, change, isWhole, remark) {
  const shown = change ? changedValues(...values, isWhole) : values.map(isWhole ? wholeValue : briefValue);
  const cell = (value, side) =>
    h("td", null, h("div", { class: `value${typeof value === "string" ? "" : " mono"}` }, shown[side], side === 1 && deltaText(change)));
  const mark = change && h("span", { class: "sign", role: "img", "aria-label": "changed" }, "≠ ");
  return h("tr", { class: change && "changed" }, h("th", { scope: "row" }, mark, breakable(name), remark), values.map(cell));
}

export function sidesHead({ baseline, candidate }, first = "Field") {
  const runs = [baseline, candidate];
  const labels = runLabels(runs, NAME_IN_A_COLUMN);
  const side = (role, place) => h("th", { scope: "col", title: runs[place].path }, h("span", { class: "muted" }, `${role} `), labels[place]);
  return h("thead", null, h("tr", null, h("th", { scope: "col" }, first), ["Baseline", "Candidate"].map(side)));
}

/** What tells the runs apart, in at most `length` characters each. */
export function runLabels(runs, length) {
  const isTied = runs.length > 1 && runs[0].name === runs[1].name;
  return clippedApart(runs.map((run) => (isTied ? run.path : run.name)), length);
}

/** A key as it is read: a long one without the hash that ends it. */
export function keyText(key) {
  return key.replace(/^(.{160})~[0-9a-f]{16}$/su, "$1…");
}

/** A change's two values. Where a side's trials disagree the API lists theirs, and that must not read as one list. */
export function sidesOf(change, trials) {
  const side = (name) => {
    const value = change[name];
    const isByTrial = trials?.[name].total > 1 && Array.isArray(value) && value.length === trials[name].total && new Set(value.map((each) => toJson(each))).size > 1;
    return isByTrial ? value.map((each) => spelled(tidy(each))).join(" | ") : value;
  };
  return [side("baseline"), side("candidate")];
}

export function trialsText(trials) {
  const tally = ({ passed, scored, total }) =>
    passed === null ? `${total} ${total === 1 ? "trial" : "trials"}` : `${passed}/${scored} passed${total > scored ? `, ${total - scored} unscored` : ""}`;
  return trials && h("span", { class: "muted small" }, `${tally(trials.baseline)} → ${tally(trials.candidate)}`);
}

/** A field's name, which may wrap after a dot. */
export function breakable(name) {
  return name.split(/(?<=\.)/).map((part) => [part, h("wbr")]);
}

/** A fraction cut to what a list has room for. The opened case has every digit. */
function tidy(value) {
  if (Array.isArray(value)) return value.map(tidy);
  if (typeof value !== "number" || Number.isInteger(value)) return value;
  return Number(Math.abs(value) < 10 ** (DIGITS - 2) ? value.toPrecision(DIGITS) : value.toFixed(2));
}

function spelled(value, indent) {
  return value === "" ? '""' : asText(value, indent);
}
