// One step of a conversation, beside the other run's.

import { fill, h } from "../shared/dom.js";
import { asText, clipped, number } from "../shared/format.js";
import { parseJson } from "../shared/json.js";
import { markedWords } from "../shared/words.js";

const LONG = 700;
const LEAD_IN = 120;
const MATCHES = { same: ["=", "the same"], reworded: ["≈", "other words"], changed: ["≠", "differs"], diverged: ["✕", "another action"] };

export function stepRow(row, place) {
  const [sign, meaning] = MATCHES[row.match];
  const element = h("div", { class: `step ${row.match}`, "data-step": place, tabindex: -1, role: "group", "aria-label": `Step ${place + 1}, ${meaning}` });
  const draw = (isWhole) =>
    fill(element, h("div", { class: "place", title: meaning }, h("span", null, number(place + 1)), h("span", { class: "sign" }, sign)), sides(row, isWhole, () => draw(true)));
  return draw(false);
}

function sides({ baseline, candidate, match, differing }, isWhole, showWhole) {
  const steps = [baseline, candidate];
  const members = steps.map(membersOf);
  const isAlike = baseline && candidate && baseline.role === candidate.role && baseline.tool === candidate.tool;
  // Both sides list their members in one order, with those that differ first.
  const names = [...new Set(members.flatMap((each) => [...each.keys()]))].toSorted((one, other) => differing.includes(other) - differing.includes(one));
  const shown = new Map(
    names.map((name) => {
      const texts = members.map((each) => (each.has(name) ? asText(each.get(name), name === null ? 2 : undefined) : null));
      const isMarked = isAlike && match !== "same" && (name === null || differing.includes(name));
      const kept = isWhole ? texts : shortened(texts, isMarked);
      const nodes = isMarked ? marked(kept, match) : kept;
      return [name, { nodes, isMarked, isCut: kept.map((text, side) => text !== texts[side]) }];
    }),
  );
  return steps.map((step, side) => {
    if (!step) return h("div", { class: "said absent" }, h("span", { class: "muted small" }, "No such step"));
    const own = (isAlike ? names : [...members[side].keys()]).filter((name) => members[side].has(name) || shown.get(name).isMarked);
    const line = (name) => h("div", { class: name === null ? "text" : "member" }, name !== null && h("span", { class: "muted" }, `${name}: `), shown.get(name).nodes[side] ?? h("i", { class: "muted" }, "none"));
    const kind = step.tool !== null ? "call" : step.role === "tool" ? "result" : "message";
    const speaker = kind === "call" ? ["calls ", h("strong", { class: "tool" }, step.tool)] : kind === "result" ? "result" : step.role;
    const more = own.some((name) => shown.get(name).isCut[side]) && h("button", { class: "plain small", onclick: showWhole }, "Show it whole");
    return h("div", { class: `said ${kind}${step.role === "user" ? " user" : ""}` }, h("div", { class: "speaker" }, speaker), own.map(line), more);
  });
}

/** A call's arguments, or the members of a result that is a JSON object. Anything else stands under null. */
function membersOf(step) {
  if (!step) return new Map();
  let value = step.tool === null ? step.text : step.arguments;
  if (step.role === "tool" && /^\s*\{/.test(value)) {
    try {
      value = parseJson(value);
    } catch {
      // It only began like JSON.
    }
  }
  if (value === null || value === undefined) return new Map();
  return new Map(typeof value === "object" && !Array.isArray(value) ? Object.entries(value) : [[null, value === "" ? "(empty)" : value]]);
}

/** Texts that differ keep the place where they first do. */
function shortened(texts, doDiffer) {
  let same = 0;
  if (doDiffer && !texts.includes(null)) while (same < texts[0].length && texts[0][same] === texts[1][same]) same++;
  const start = same > LONG - LEAD_IN && texts.some((text) => text?.length > LONG) ? same - LEAD_IN : 0;
  return texts.map((text) => text && clipped(start ? `…${text.slice(start)}` : text, LONG));
}

/** Values that share no word are marked whole where they are what the runs part on. */
function marked(texts, match) {
  const nodes = texts.includes(null) ? texts : markedWords(...texts);
  const isWholly = match !== "reworded" && texts.every((text) => (text ?? "").length < LEAD_IN);
  return nodes.map((node, side) => (typeof node === "string" && isWholly ? h(side ? "ins" : "del", null, node) : node));
}
