// A case's trials, from which the reader takes one of each run.

import { h } from "../shared/dom.js";
import { isBlank, valuesOf } from "../shared/fields.js";
import { link, stated } from "../shared/place.js";
import { briefValue, sidesHead } from "../shared/values.js";
import { signOf } from "../shared/widgets.js";

export const NO_TRIALS = { trial: null, baseline_trial: null, candidate_trial: null };
const SIDES = ["baseline", "candidate"];
const LOOKS = { passed: ["good", "✓"], failed: ["bad", "✕"], errored: ["warn", "!"], unjudged: ["warn", "?"], skipped: ["plain", "–"] };

/** For each run, from 0, or null. `trial` counts from 1, and a link to /case brings that route's parameters. */
export function statedTrials() {
  const [first, second = first] = stated("trial")?.split(",") ?? [];
  const place = (text, base) => (/^\d{1,9}$/.test(text ?? "") && text >= base ? text - base : null);
  return [first, second].map((text, side) => place(text, 1) ?? place(stated(`${SIDES[side]}_trial`), 0));
}

export function trialChoice(found, fields, summary) {
  const trials = SIDES.map((side) => found.items[side]);
  const count = Math.max(...trials.map((items) => items.length));
  if (count < 2) return null;
  const chosen = SIDES.map((side) => found.shown[side].trial);
  // The address may name a trial whose reply has not come.
  const asked = () => statedTrials().map((trial, side) => (trials[side][trial] ? trial : chosen[side]));
  const spelled = (both) => ({ ...NO_TRIALS, trial: both.map((trial) => (trial ?? 0) + 1).join() });
  const chip = (side) => (_, trial) => {
    const outcome = found.shown[SIDES[side]].outcomes[trial];
    const [tone, sign] = LOOKS[outcome] ?? ["plain"];
    const label = `${SIDES[side]} trial ${trial + 1}${outcome ? `, ${outcome}` : ""}`;
    const isAnchor = found.anchors?.[side] === trial;
    const attributes = { class: `trial tone-${tone}`, "aria-label": label, title: label, "aria-current": trial === chosen[side] && "true", "data-focus": label };
    return link(() => spelled((found.anchors && !isAnchor ? found.anchors : asked()).with(side, trial)), attributes, sign && signOf(outcome, sign), trial + 1);
  };
  const chips = (items, side) => h("div", { class: "row" }, h("span", { class: "muted small" }, `${side ? "Candidate" : "Baseline"} trial`), items.map(chip(side)));

  const names = fields.brief.filter((name) => !["input", "reason", "other"].includes(fields.roles.get(name)));
  const cell = (item) => {
    const values = valuesOf(item);
    const line = (name) => h("div", { class: "value" }, h("span", { class: "field" }, `${name} `), briefValue(values.get(name)));
    return names.filter((name) => !isBlank(values.get(name))).map(line);
  };
  const row = (_, trial) =>
    h("tr", null, h("th", { scope: "row" }, `Trial ${trial + 1}`), trials.map((items, side) => h("td", { class: trial === chosen[side] && "chosen" }, cell(items[trial]))));
  const table = h("table", { class: "sides", "aria-label": "Trials" }, sidesHead(summary, "Trial"), h("tbody", null, Array.from({ length: count }, row)));
  return h(
    "div",
    { class: "trial-choice", role: "group", "aria-label": "Trials shown" },
    trials.map(chips),
    h("details", { "data-fold": "trials" }, h("summary", { class: "muted small" }, "Every trial's result"), h("div", { class: "trials" }, table)),
  );
}
