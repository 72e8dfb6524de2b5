// A suite's cases by its runs. A cell opens the comparison of that run with the case's result before it.

import { compareAddress, runAddress } from "../shared/addresses.js";
import { h } from "../shared/dom.js";
import { counted, number, percent } from "../shared/format.js";
import { go, link, statedList } from "../shared/place.js";
import { keyText } from "../shared/values.js";
import { badge, chip, moreButton, notice, ofTotal, table } from "../shared/widgets.js";

export const PAGE = 50;
const MOST_RUNS = 60;

export function caseGrid(page) {
  const { rows, runs, counts, total, note } = page;
  const first = Math.max(0, runs.length - MOST_RUNS);
  const choose = (chosen) => go({ state: chosen, loaded: null });
  const chips = Object.entries(counts).map(([name, count]) => chip(name, () => statedList("state"), choose, null, `${name} ${number(count)}`));
  const span = runs.length > 0 && h("div", { class: "ends" }, h("span", null, runs[first].name), h("span", null, runs.at(-1).name));
  const legend = page.pass_or_fail ? "A low cell passed, a tall one failed, and one between had trials of both kinds." : "A cell's height is its value, within the case's own range.";
  return [
    note && notice("warn", note),
    h("div", { class: "row", role: "group", "aria-label": "Filter by state" }, chips),
    rows.length ? table(["Case", "State", [span]], rows.map((each) => caseRow(page, each, first)), { class: "history" }) : h("p", { class: "muted" }, "No case matches."),
    h("div", { class: "row" }, page.next && moreButton(rows.length + PAGE), ofTotal(rows.length, total)),
    h("p", { class: "muted small" }, first > 0 && `The newest ${MOST_RUNS} of ${counted(runs.length, "run")}. `, `${legend} Click one to compare that run with the one before.`),
  ];
}

function caseRow(page, { key, state, since, since_id: sinceId, outcomes }, first) {
  const { suite, runs } = page;
  const known = outcomes.slice(first).filter((each) => each !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const opening = (place) => {
    const before = outcomes.findLastIndex((each, at) => at < place && each !== null);
    return before < 0 ? runAddress(runs[place].id) : compareAddress(suite.id, [runs[before].id, runs[place].id], { tab: "summary", row: key });
  };
  const cell = (run, place) => {
    const value = outcomes[place];
    if (value === null) return h("span", { class: "none", title: `${run.name}: ${run.crashed ? "crashed" : "no result"}` });
    const [text, tone, height] = page.pass_or_fail ? verdict(value) : [number(value, 4), measured(state, place >= began), high > low ? (value - low) / (high - low) : 0];
    // A tab stop for every cell would trap the keyboard, so `since` is the row's one.
    const element = link(opening(place), { class: `tone-${tone}`, title: `${run.name}: ${text}`, tabindex: -1 });
    element.style.setProperty("--height", `${30 + 70 * height}%`);
    return element;
  };
  const began = runs.findIndex((run) => run.id === sinceId);
  const when = began > 0 && h("span", { class: "small muted" }, " since ", link(opening(began), { "data-focus": `since ${key}` }, since));
  const cells = runs.slice(first).map((run, place) => cell(run, first + place));
  return h("tr", null, h("th", { scope: "row" }, keyText(key)), h("td", null, badge(state), when), h("td", null, h("div", { class: "cells" }, cells)));
}

function verdict(share) {
  if (share === 0 || share === 1) return share ? ["passed", "good", 0] : ["failed", "bad", 1];
  return [`${percent(share)} of trials passed`, "warn", 1 - share];
}

function measured(state, isAfterItsStep) {
  return (isAfterItsStep && { broken: "bad", fixed: "good" }[state]) || "plain";
}
