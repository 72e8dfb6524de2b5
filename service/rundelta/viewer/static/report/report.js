// The offline report of a matrix: its heading, its tabs and its theme.

import { fill, h } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { embeddedData } from "../shared/json.js";
import { chooseTheme, otherTheme, restoreTheme } from "../shared/theme.js";
import { daemonControls } from "./controls.js";
import { groupTab } from "./group.js";
import { comparisonTab } from "./overview.js";

const data = embeddedData();
const { groups } = data.matrix;

function heading() {
  const runs = new Set(groups.flatMap((group) => group.runs)).size;
  const size = `${counted(runs, "run")} in ${counted(groups.length, "group")} by ${data.matrix.group_by.replaceAll(",", ", ")}`;
  const facts = h("p", { class: "muted" }, `${size} · ${counted(data.matrix.pairing.cases, "case")}`);
  return h("header", null, h("div", null, h("h1", null, data.title), facts), themeButton());
}

function themeButton() {
  const name = () => fill(button, otherTheme() === "light" ? "Light theme" : "Dark theme");
  const button = h("button", {
    onclick() {
      chooseTheme(otherTheme(), true);
      name();
    },
  });
  restoreTheme();
  return name();
}

function address(group, run) {
  return `#${new URLSearchParams({ ...(group && { group: group.name }), ...(run && { run: run.id }) })}`;
}

const comparison = comparisonTab(data, address);
const links = [null, ...groups].map((group) => h("a", { href: address(group) }, group?.name ?? "Comparison"));
const groupPanel = h("div", { class: "stack" });

function showPlace() {
  const place = new URLSearchParams(location.hash.slice(1));
  const group = groups.find((each) => each.name === place.get("group"));
  links.forEach((link, index) => (link.ariaCurrent = index === groups.indexOf(group) + 1 ? "page" : null));
  comparison.hidden = Boolean(group);
  const hadFocus = groupPanel.contains(document.activeElement);
  fill(groupPanel, group && groupTab(data, group, place.get("run"), address));
  if (hadFocus) groupPanel.querySelector("[aria-current]")?.focus();
}

const tabs = h("nav", { class: "report-tabs", "aria-label": "Groups" }, links);
document.body.append(h("main", { class: "stack" }, heading(), daemonControls(data.matrix), tabs, comparison, groupPanel));
addEventListener("hashchange", () => (showPlace(), scrollTo(0, 0)));
showPlace();
