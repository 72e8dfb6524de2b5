// Small parts that several pages use.

import { h } from "./dom.js";
import { number } from "./format.js";
import { go, link, stated } from "./place.js";
import { clickEnded } from "./region.js";

const TYPING_MILLISECONDS = 250;
// A word and a sign go with each colour.
const LOOKS = new Map([
  ["regressed", ["bad", "▼"]],
  ["fixed", ["good", "▲"]],
  ["improved", ["good", "▲"]],
  ["broken", ["bad", "▼"]],
  ["failing", ["bad", "✕"]],
  ["passing", ["plain", "✓"]],
  ["flaky", ["warn", "~"]],
  ["unscored", ["warn", "?"]],
  ["pending", ["warn", "…"]],
  ["added", ["info", "+"]],
  ["removed", ["info", "−"]],
  ["changed", ["info", "≠"]],
  ["unchanged", ["plain", "="]],
  ["unclear", ["plain", "≈"]],
  ["ready", ["plain", "✓"]],
  ["indexing", ["info", "…"]],
  ["partial", ["warn", "!"]],
  ["failed", ["bad", "✕"]],
]);
export const STATUSES = ["regressed", "fixed", "flaky", "unscored", "pending", "added", "removed", "changed", "unchanged"];

export function toneOf(word) {
  return LOOKS.get(word)?.[0] ?? "plain";
}

export function signOf(word, sign = LOOKS.get(word)?.[1]) {
  return h("span", { "aria-hidden": "true" }, sign, " ");
}

export function badge(word, sign) {
  return h("span", { class: `badge tone-${toneOf(word)}` }, signOf(word, sign), word);
}

export function notice(tone, ...children) {
  return h("div", { class: `notice tone-${tone}` }, children);
}

export function card(title, ...children) {
  return h("section", { class: "card", "aria-label": title }, h("h2", null, title), children);
}

/** A heading is a text, or [text, attributes]. */
export function table(headings, rows, attributes) {
  const cells = headings.map((each) => [each].flat()).map(([text, more]) => h("th", { scope: "col", ...more }, text));
  return h("div", { class: "scroll" }, h("table", attributes, h("thead", null, h("tr", null, cells)), h("tbody", null, rows)));
}

export const NUMERIC = { class: "number" };

/** `labels` has each tab's label by its name. */
export function tabs(labels, current, alsoChange) {
  const tab = ([name, label]) =>
    link({ ...alsoChange, tab: name }, { "aria-current": name === current && "page", "data-focus": `tab ${name}` }, label);
  return h("nav", { class: "tabs", "aria-label": "Views" }, Object.entries(labels).map(tab));
}

/** An option is a value, or [value, label]. */
export function select(label, options, current, onchange) {
  const option = (each) => {
    const [value, text = value] = [each].flat();
    return h("option", { value, selected: value === current }, text);
  };
  const attributes = { "aria-label": label, "data-focus": label, onchange: (event) => onchange(event.target.value) };
  return h("label", { class: "choice" }, h("span", null, label), h("select", attributes, options.map(option)));
}

/** A button that puts `name` into the list that `chosen()` gives, or takes it out. The list may have changed since it was drawn. */
export function chip(name, chosen, onchange, attributes, ...children) {
  const onclick = () => onchange(chosen().includes(name) ? chosen().filter((each) => each !== name) : [...chosen(), name]);
  return h("button", { class: "chip", "aria-pressed": String(chosen().includes(name)), "data-focus": `chip ${name}`, onclick, ...attributes }, children);
}

/** It is never drawn again, so that nothing disturbs the typing. `update` makes it agree with the URL. */
export function searchBox(label, alsoChange) {
  let timer = null;
  const search = async () => {
    await clickEnded();
    timer = null;
    if (element.isConnected) go({ ...alsoChange, search: element.value }, { replace: stated("search") !== null });
  };
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_MILLISECONDS);
  };
  const element = h("input", { type: "search", placeholder: label, "aria-label": label, "aria-keyshortcuts": "/", oninput });
  return { element, update: () => timer ?? (element.value = stated("search") ?? "") };
}

export function moreButton(loaded, name = "", onclick = () => go({ loaded }, { replace: true })) {
  return h("button", { "data-focus": `more ${name}`, onclick }, "Load more");
}

export function ofTotal(shown, total) {
  return h("span", { class: "muted small" }, `${number(shown)} of ${number(total)}`);
}

export function runState(run) {
  const bar = run.state === "indexing" && h("progress", { value: run.progress, "aria-label": `${run.name} indexed` });
  return h("span", { class: "state" }, badge(run.state), bar, bar && h("span", { class: "small muted" }, `${Math.floor(run.progress * 100)}%`));
}

export function problemText({ line, detail, next_step: nextStep }) {
  return `${line && !detail.includes(String(line)) ? `Line ${line}: ` : ""}${detail} ${nextStep}`;
}

export function setTitle(text) {
  document.title = `${text} · rundelta`;
}
