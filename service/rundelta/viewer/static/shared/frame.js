// What surrounds every page: the bar at the top, the choice of light or dark, and the keys.

import { h, svg } from "./dom.js";
import { chooseTheme, otherTheme, restoreTheme, systemTheme } from "./theme.js";

/** Returns the element that pages go in. `wrapBrand` may make a link of the name. */
export function frame(wrapBrand, ...inBar) {
  const logo = svg("svg", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: "M10 3l7.5 13.5h-15z" }));
  const theme = h("button", { class: "quiet", "aria-label": "Switch between light and dark", onclick: switchTheme }, "◐");
  const main = h("main", { tabindex: -1 });
  const bar = h("div", null, h("strong", { class: "brand" }, wrapBrand([logo, "rundelta"])), h("span", { class: "spacer" }), inBar, theme);
  document.body.append(h("header", { class: "bar" }, bar), main, keysHint());
  restoreTheme();
  addEventListener("keydown", onKey);
  return main;
}

function keysHint() {
  const key = (name) => h("kbd", null, name);
  return h("footer", { class: "keys muted small wide" }, key("j"), key("k"), " next and previous · ", key("Enter"), " open · ", key("Esc"), " close · ", key("/"), " search");
}

function switchTheme() {
  const theme = otherTheme();
  chooseTheme(theme, theme !== systemTheme());
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, input:not([type=checkbox])")) return;
  const dialog = document.querySelector("dialog[open]");
  const step = { j: 1, k: -1 }[event.key];
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !dialog) {
    event.preventDefault();
    search.focus();
  } else if (step && dialog) {
    dialog.querySelector(`[aria-keyshortcuts=${event.key}]`)?.click();
  } else if (step) {
    const rows = [...document.querySelectorAll("[data-row]")];
    const place = rows.indexOf(document.activeElement);
    rows[place < 0 ? 0 : place + step]?.focus();
  }
}
