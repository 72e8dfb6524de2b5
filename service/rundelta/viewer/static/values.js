// A value from a run, or a field's two values side by side.

import { h, isWebUrl, webLink } from "./dom.js";
import { asText, clipped, signed } from "./format.js";
import { toJson } from "./json.js";
import { markedWords } from "./words.js";

const BRIEF = 320;
const LEAD_IN = 60;

export function briefValue(value) {
  return isWebUrl(value) ? webLink(value, clipped(value, BRIEF)) : clipped(spelled(value), BRIEF);
}

export function wholeValue(value) {
  return isWebUrl(value) ? webLink(value) : spelled(value, 2);
}

/** Both values as nodes, with the words that differ marked. Cut short, they begin near the first difference. */
export function changedValues(before, after, isWhole) {
  let texts = [before, after].map((value) => spelled(value, isWhole ? 2 : undefined));
  // Only quotes tell "7" from 7.
  if (texts[0] === texts[1]) texts = [before, after].map((value) => toJson(value) ?? spelled(value));
  if (!isWhole) {
    let same = 0;
    while (same < texts[0].length && texts[0][same] === texts[1][same]) same++;
    const start = same > 2 * LEAD_IN ? Math.max(texts[0].lastIndexOf(" ", same - LEAD_IN), same - 2 * LEAD_IN) : 0;
    texts = texts.map((text) => clipped((start ? "…" : "") + text.slice(start), BRIEF));
  }
  const isProse = texts.every((text) => text.includes(" ")) && before !== undefined && after !== undefined;
  return isProse ? markedWords(...texts) : texts.map((text, side) => (isWebUrl([before, after][side]) ? webLink([before, after][side], text) : text));
}

export function deltaText(change) {
  return change?.delta ? h("span", { class: "delta" }, ` (${signed(change.delta)})`) : null;
}

/** A row of a table with a column for each run. */
export function fieldRow(name, values, change, isWhole) {
  const shown = change ? changedValues(...values, isWhole) : values.map(isWhole ? wholeValue : briefValue);
  const cell = (value, side) =>
    h("td", null, h("div", { class: `value${typeof value === "string" ? "" : " mono"}` }, shown[side], side === 1 && deltaText(change)));
  const mark = change && h("span", { class: "sign", role: "img", "aria-label": "changed" }, "≠ ");
  return h("tr", { class: change && "changed" }, h("th", { scope: "row" }, mark, breakable(name)), values.map(cell));
}

export function sidesHead({ baseline, candidate }, first = "Field") {
  const side = (label, run) => h("th", { scope: "col" }, h("span", { class: "muted" }, `${label} `), run.name);
  return h("thead", null, h("tr", null, h("th", { scope: "col" }, first), side("Baseline", baseline), side("Candidate", candidate)));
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

function spelled(value, indent) {
  return value === "" ? '""' : asText(value, indent);
}
