// Maps a chart's values to pixels, and chooses where its ticks go.

import { number } from "./format.js";

/** Round limits around `values`, and about `count` round ticks between them. */
export function roundRange(values, count) {
  let low = values.reduce((least, value) => Math.min(least, value));
  let high = values.reduce((most, value) => Math.max(most, value));
  if (high - low <= Math.abs(high) * 1e-12) {
    const room = Math.abs(high) / 10;
    [low, high] = room ? [low - room, high + room] : [0, 1];
  }
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const fitting = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const step = values.every(Number.isInteger) && high - low > 1 ? Math.max(1, fitting) : fitting;
  const first = Math.floor(low / step + 1e-9);
  const length = Math.ceil(high / step - 1e-9) - first + 1;
  const ticks = Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(14)));
  return { low: ticks[0], high: ticks.at(-1), ticks };
}

export function linearScale({ low, high, ticks }, from, to) {
  return { ticks, at: (value) => from + ((value - low) / (high - low)) * (to - from) };
}

/** One slot for each category, in order. Only as many get a tick as have `room` pixels for a label. */
export function bandScale(categories, from, to, room) {
  const band = (to - from) / categories.length;
  const places = new Map(categories.map((category, index) => [category, from + band * (index + 0.5)]));
  const every = Math.ceil(room / band);
  return { band, ticks: categories.filter((_, index) => index % every === 0), at: (category) => places.get(category) };
}

export function tickText(value) {
  const size = Math.abs(value);
  if (size < 1e5 || size >= 1e15) return number(value, 10);
  return value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 10 });
}
