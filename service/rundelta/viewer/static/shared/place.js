// The view's state, which lives in the URL. Beside a snapshot it stands after the #, which no server is sent.

import { h } from "./dom.js";

const IS_SAVED_PAGE = document.getElementById("data") !== null;
let here = read();
let onMove = () => {};

/** Calls `listener` now, and whenever the state changes. */
export function followPlace(listener) {
  onMove = listener;
  addEventListener("popstate", arrive);
  listener();
}

export function stated(name) {
  return here.state.get(name);
}

export function statedList(name) {
  return here.state.getAll(name).filter(Boolean);
}

export function statedCount(name, fallback, most = Number.MAX_SAFE_INTEGER) {
  const count = Number(stated(name));
  return Number.isInteger(count) && count > 0 ? Math.min(count, most) : fallback;
}

/** The packed snapshot that the URL carries, or null. */
export function carried() {
  return here.snapshot;
}

/** The state with `changes` made. A list repeats its name, and null or "" removes it. */
export function stateWith(changes) {
  return withChanges(here.state, changes);
}

export function withChanges(parameters, changes) {
  const changed = new URLSearchParams(parameters);
  for (const [name, value] of Object.entries(changes)) {
    changed.delete(name);
    for (const each of [value].flat()) if ((each ?? "") !== "") changed.append(name, each);
  }
  return changed;
}

/** `to` is an address, or changes to the state. With `replace`, Back does not stop here. */
export function go(to, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", addressOf(to));
  arrive();
}

/** Says the same view in other words. */
export function restate(changes) {
  history.replaceState(null, "", addressOf(changes));
  here = read();
}

/** A link that `go` follows, unless it is opened elsewhere. `to` may be a function, which is asked at the click. */
export function link(to, attributes, ...children) {
  // The state may have moved on since the link was made, and a snapshot is too large to copy into every link.
  const complete = (event) => (event.currentTarget.href = addressOf(to));
  const follow = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return complete(event);
    event.preventDefault();
    go(to);
  };
  const handlers = { onclick: follow, onpointerdown: complete, oncontextmenu: complete };
  return h("a", { href: addressOf(to, null), ...handlers, ...attributes }, children);
}

function addressOf(to, snapshot = here.snapshot) {
  if (typeof to === "function") return addressOf(to(), snapshot);
  if (typeof to === "string") return to;
  const state = stateWith(to);
  if (here.isInFragment) return `#${withChanges(state, { snapshot })}`;
  return `${location.pathname}${state.size ? `?${state}` : ""}`;
}

function arrive() {
  here = read();
  onMove();
}

function read() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const snapshot = fragment.get("snapshot");
  const isInFragment = IS_SAVED_PAGE || snapshot !== null;
  fragment.delete("snapshot");
  return { snapshot, isInFragment, state: isInFragment ? fragment : new URLSearchParams(location.search) };
}
