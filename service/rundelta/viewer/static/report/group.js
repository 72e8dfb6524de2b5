// One group's tab: a switch between its runs, a run's own report, and each run's figures.

import { fill, h } from "../shared/dom.js";
import { NONE, number } from "../shared/format.js";
import { badges, unnamedSettings } from "./overview.js";
import { amount, grid, own, remark, section } from "./parts.js";
import { costClass, metricName } from "./tables.js";

export function groupTab({ matrix, reports }, group, runId, address) {
  const run = group.members.find((each) => each.id === runId) ?? group.members[0];
  const link = (each) => h("a", { class: "button", href: address(group, each), "aria-current": each === run && "true" }, each.name);
  const { html, absence } = reports[run.id];
  return [
    unnamedSettings(matrix, group, Infinity),
    badges(group),
    group.members.length > 1 && h("nav", { class: "row", "aria-label": "Runs" }, group.members.map(link)),
    section(run.path, html === null ? h("p", { class: "muted" }, absence) : ownReport(run, html)),
    section(group.members.length > 1 ? "Run by Run" : "Figures", figures(matrix, group, run)),
  ];
}

/** The frame has no origin, so even with its scripts it cannot reach this page, a daemon or their storage. */
function ownReport(run, html) {
  // Without a base of its own, a link to a heading would lead to this page's address.
  const srcdoc = `<base href="about:srcdoc">${html}`;
  const frame = (sandbox) => h("iframe", { title: `The report of ${run.name}`, sandbox, srcdoc, referrerpolicy: "no-referrer" });
  const holder = h("div", null, frame(""));
  const runScripts = ({ target }) => {
    fill(holder, frame("allow-scripts"));
    target.closest("p").remove();
  };
  const offer = remark("The run's own report, with its scripts switched off. ", h("button", { onclick: runScripts }, "Run its scripts"));
  return [/<script\b/i.test(html) && offer, holder];
}

function figures({ metrics }, { members }, shown) {
  const heading = (run) => (run === shown && members.length > 1 ? h("span", { class: "toned tone-info" }, run.name) : run.name);
  const values = (metric) => members.map((run) => own(run.metrics, metric.name));
  const rows = metrics
    .filter((metric) => values(metric).some((value) => value !== null))
    .map((metric) => [metricName(metric), ...values(metric).map((value) => amount(metric, value))]);
  const cases = ["Cases", ...members.map((run) => number(run.cases) + (run.state === "ready" ? "" : `, ${run.state}`) + (run.crashed ? ", crashed" : ""))];
  const sources = members.some(costClass) ? [["Cost source", ...members.map((run) => costClass(run) ?? NONE)]] : [];
  return grid(["", ...members.map(heading)], [cases, ...sources, ...rows]);
}
