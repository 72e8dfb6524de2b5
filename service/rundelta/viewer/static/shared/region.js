// A part of a page that loads its own data, and keeps up with it.

import { fill, h } from "./dom.js";
import { toJson } from "./json.js";

const SHORTEST_PAUSE = 300;
const UNSETTLED_PAUSE = 1000;
const LONGEST_CLICK = 1000;

let click = null;
addEventListener("pointerdown", () => {
  click = new Promise((resolve) => {
    addEventListener("pointerup", () => setTimeout(resolve), { once: true });
    // A drag or an open menu may keep the release from us.
    setTimeout(resolve, LONGEST_CLICK);
  });
});

/** A control that is drawn again between the press and the release gets no click. */
export function clickEnded() {
  return click;
}

/** Something that the reader is told, with what to do about it. */
export class Problem extends Error {
  constructor(code, detail, nextStep) {
    super(detail);
    Object.assign(this, { code, nextStep });
  }
}

export function problemNotice({ message, nextStep }, ...more) {
  return h("div", { class: "notice tone-bad", role: "alert" }, h("strong", null, message), " ", nextStep, " ", more);
}

/**
 * `show(query)` draws what `load(query, afresh)` gives, and `refresh()` asks again. Only the latest answer is drawn, and
 * only if it differs. While `isSettled(data)` is false it refreshes by itself.
 */
export function region({ load, draw, explain = problemNotice, isSettled = (data) => data.complete !== false, attributes }) {
  const loading = h("p", { class: "muted loading" }, "Loading…");
  const element = h("div", { class: "stack", ...attributes }, loading);
  let query, drawn, timer;
  let [turn, restUntil, isLoading, isStale] = [0, 0, false, false];

  async function run(afresh) {
    clearTimeout(timer);
    const [mine, started] = [++turn, performance.now()];
    [timer, isLoading, isStale] = [null, true, isStale && !afresh];
    if (!afresh) element.setAttribute("aria-busy", "true");
    let settled;
    try {
      const data = await load(query, afresh);
      await clickEnded();
      if (mine !== turn) return;
      const text = toJson([query, data]);
      if (text !== drawn && element.isConnected) redraw(element, draw(data, query));
      [drawn, settled] = [text, isSettled(data)];
    } catch (error) {
      if (mine !== turn) return;
      settled = error.code !== "run_rewritten";
      // What was read before the daemon went away is still worth reading.
      if (!(afresh && drawn && error.code === "unreachable")) {
        drawn = null;
        fill(element, explain(error));
      }
      if (!(error instanceof Problem)) reportError(error);
    }
    isLoading = false;
    element.removeAttribute("aria-busy");
    // Resting in proportion leaves a busy daemon time to index.
    restUntil = performance.now() + Math.max(settled ? SHORTEST_PAUSE : UNSETTLED_PAUSE, 2 * (performance.now() - started));
    if (isStale || !settled) refresh();
  }

  function refresh() {
    isStale = true;
    if (turn && !isLoading) timer ??= setTimeout(() => element.isConnected && run(true), restUntil - performance.now());
  }

  function show(wanted = null) {
    if (turn && toJson(wanted) === toJson(query)) return;
    query = wanted;
    run(false);
  }

  /** For a query beside which what is drawn would mislead. */
  function clear() {
    drawn = null;
    fill(element, loading);
  }

  return { element, show, refresh, clear };
}

/** `fill`, after which the keyboard is still on the control with the same `data-focus`, and each `data-fold` is as open as it was. */
export function redraw(element, ...children) {
  const name = element.contains(document.activeElement) ? document.activeElement.dataset.focus : null;
  const scrolled = element.scrollTop;
  const opened = [...element.querySelectorAll("[data-fold][open]")].map((each) => each.dataset.fold);
  fill(element, children);
  for (const each of element.querySelectorAll("[data-fold]")) each.open = opened.includes(each.dataset.fold);
  element.scrollTop = scrolled;
  if (name) element.querySelector(`[data-focus="${CSS.escape(name)}"]`)?.focus({ preventScroll: true });
}
