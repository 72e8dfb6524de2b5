// What the report's sections share: cards, tables, and numbers in their units.

import { h } from "../shared/dom.js";
import { NONE, number, percent } from "../shared/format.js";

const LABELS = new Map([
  ["pass_rate", "Pass rate"],
  ["cost_usd", "Cost"],
  ["cost_per_turn_usd", "Cost per turn"],
  ["cost_per_mtok_usd", "Cost per million tokens"],
  ["wall_clock_s", "Wall clock"],
  ["tokens.input", "Input tokens"],
  ["tokens.output", "Output tokens"],
  ["tokens.cache_read", "Cache reads"],
  ["tokens.cache_create", "Cache writes"],
  ["output_tokens_per_turn", "Output tokens per turn"],
  ["num_turns", "Turns"],
  ["cache_hit_rate", "Cache hit rate"],
]);

export function section(title, ...children) {
  return h("section", { class: "card", "aria-label": title }, h("h2", null, title), children);
}

export function remark(...text) {
  return h("p", { class: "muted small" }, text);
}

/** The first `texts` columns hold words, and the rest numbers. A cell is its content, or a <td>. */
export function grid(headings, rows, texts = 1) {
  const look = (place) => ({ class: place < texts ? null : "number" });
  const cell = (content, place) => {
    if (content instanceof HTMLTableCellElement) return content;
    return place ? h("td", place < texts ? { class: "words" } : look(place), content) : h("th", { scope: "row" }, content);
  };
  const head = h("tr", null, headings.map((text, place) => h("th", { scope: "col", ...look(place) }, text)));
  const body = rows.map((cells) => h("tr", null, cells.map(cell)));
  return h("div", { class: "scroll", tabindex: 0 }, h("table", null, h("thead", null, head), h("tbody", null, body)));
}

/** Its content is made when it is first opened. */
export function fold(summary, makeContent, isOpen = false) {
  const details = h("details", { open: isOpen }, h("summary", null, summary));
  const open = () => details.open && details.children.length === 1 && details.append(h("div", { class: "stack" }, makeContent()));
  details.addEventListener("toggle", open);
  open();
  return details;
}

/** A score keeps the name that its run gave it. */
export function label({ name, kind, per }) {
  return ((per === "run" || (kind === "quality" && name === "pass_rate")) && LABELS.get(name)) || name;
}

export function dollars(value) {
  const digits = Math.abs(value) >= 0.1 || value === 0 ? { minimumFractionDigits: 2, maximumFractionDigits: 2 } : { maximumSignificantDigits: 2 };
  return `${value < 0 ? "−" : ""}$${Math.abs(value).toLocaleString("en-US", digits)}`;
}

export function amount({ unit }, value) {
  if (value === null || value === undefined) return NONE;
  if (unit === "share") return percent(value);
  if (unit === "usd") return dollars(value);
  return unit ? `${number(value)} ${unit}` : number(value);
}

/** A mean, with its runs' range if they differ. */
export function meanAndRange(metric, figure) {
  const [low, high] = [amount(metric, figure?.min), amount(metric, figure?.max)];
  return [h("span", { class: "mean" }, amount(metric, figure?.mean)), low !== high && h("span", { class: "range" }, `${low} to ${high}`)];
}

export function pValue(p) {
  if (typeof p !== "number") return NONE;
  return p < 0.001 ? "< 0.001" : p.toFixed(p > 0.045 && p < 0.055 ? 4 : 3);
}

/** A key that came from a run may be "constructor". */
export function own(object, key) {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Plain text: each line a paragraph, or a list item if it starts with "- ". */
export function prose(text) {
  const blocks = [];
  for (const line of text.split("\n").filter((each) => each.trim())) {
    const item = line.match(/^\s*[-*] (.*)/s);
    if (item && blocks.at(-1)?.tagName !== "UL") blocks.push(h("ul"));
    if (item) blocks.at(-1).append(h("li", null, item[1]));
    else blocks.push(h("p", null, line));
  }
  return blocks;
}
