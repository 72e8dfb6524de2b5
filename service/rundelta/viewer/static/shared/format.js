// Numbers, times and values as people read them.

import { toJson } from "./json.js";

export const NONE = "–";

/** To `digits` significant digits, but never rounding away the whole part. */
export function number(value, digits = 3) {
  if (value === null || value === undefined || Number.isNaN(value)) return NONE;
  const size = Math.abs(Number(value));
  if (size !== 0 && (size < 1e-12 || size >= 1e15)) return withMinus(Number(value).toExponential(digits - 1));
  const precision = size >= 10 ** digits ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return withMinus((size === 0 ? 0 : value).toLocaleString("en-US", precision));
}

export function signed(value, format = number) {
  return (value > 0 ? "+" : "") + format(value);
}

/** A share of 1. It reads 0% or 100% only if it is exactly that. */
export function percent(share) {
  if (share === null || share === undefined) return NONE;
  const isNearAnEnd = (Math.abs(share) < 0.001 && share !== 0) || (share > 0.999 && share < 1);
  if (!isNearAnEnd) return `${number(Math.round(share * 1000) / 10, 6)}%`;
  return `${share > 0.5 ? number(100 - Number((100 - share * 100).toPrecision(1)), 12) : number(share * 100, 1)}%`;
}

export function counted(count, noun, plural = `${noun}s`) {
  return `${number(count)} ${count === 1 ? noun : plural}`;
}

/** Any value from a run, unrounded. */
export function asText(value, indent) {
  if (value === undefined) return NONE;
  return typeof value === "string" ? value : toJson(value, indent);
}

export function clipped(text, length) {
  return text.length > length ? `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…` : text;
}

/** Clips each text to `length`. Where they all begin alike, the beginning goes, so that they can still be told apart. */
export function clippedApart(texts, length) {
  if (texts.every((text) => text.length <= length)) return texts;
  let same = 0;
  while (same < texts[0].length && texts.every((text) => text[same] === texts[0][same])) same++;
  if (same < length - 4 || texts.every((text) => text.length === same)) return texts.map((text) => clipped(text, length));
  const shortest = Math.min(...texts.map((text) => text.length));
  const start = Math.max(0, Math.min(same - Math.floor(length / 2), Math.max(...texts.map((text) => text.length)) - length + 1, shortest - 1));
  return texts.map((text) => clipped(start ? `…${text.slice(start).replace(/^[\udc00-\udfff]/, "")}` : text, length));
}

/** Two numbers, with as many digits as it takes to show that they differ. */
export function numbersApart(one, other) {
  let digits = 3;
  while (one !== other && digits < 17 && number(one, digits) === number(other, digits)) digits++;
  return [number(one, digits), number(other, digits)];
}

export function dateTime(timestamp) {
  return new Date(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

function withMinus(text) {
  return text.replace(/^-/, "−");
}
