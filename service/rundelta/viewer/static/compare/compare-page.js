// A comparison: its heading, its three tabs, and the case that is open above them.

import { address, runAddress, suiteAddress } from "../shared/addresses.js";
import { fill, h } from "../shared/dom.js";
import { counted, dateTime, number } from "../shared/format.js";
import { link, stated } from "../shared/place.js";
import { problemNotice, region } from "../shared/region.js";
import { runLabels } from "../shared/values.js";
import { notice, runState, setTitle, tabs } from "../shared/widgets.js";
import { caseDialog } from "./case-dialog.js";
import { chartsTab } from "./charts-tab.js";
import { itemsTab } from "./items-tab.js";
import { summaryTab } from "./summary-tab.js";

const TABS = { summary: summaryTab, items: itemsTab, charts: chartsTab };
const LONGEST_NAME = 40;
const LABELS = { summary: "Summary", items: "Items", charts: "Charts" };

/** `actions(summary)` gives the buttons beside the heading. */
export function comparePage(source, actions = () => null) {
  const [nav, doubt, body] = [h("div"), h("div"), h("div")];
  // A score written there counts in the agreement, and no event says so.
  const dialog = caseDialog(source, () => head.refresh());
  let [summary, tab] = [null, null];
  const head = region({
    load: (settings) => source.summary(settings),
    // A case stops being pending with time alone, and no event says so.
    isSettled: ({ complete, counts }) => !source.isLive || (complete && !counts.pending),
    draw(loaded) {
      summary = loaded;
      if (source.isLive) source.pin(summary);
      drawBody();
      tab.refresh?.();
      return [heading(source, summary, actions(summary)), !source.isLive && snapshotNotice(source, summary), settingsLine(source)];
    },
    explain(problem) {
      [summary, tab] = [null, null];
      [nav, doubt, body].forEach((part) => fill(part));
      return [problemNotice(problem, source.isLive && link(address(""), null, "Show every run")), settingsLine(source)];
    },
  });

  function drawBody() {
    const isCompared = summary.status === "compared";
    const name = isCompared ? tabName() : "summary";
    if (tab?.name !== name || tab.isCompared !== isCompared) {
      const hadFocus = nav.contains(document.activeElement);
      tab = { name, isCompared, ...TABS[name](source, dialog.catchUp) };
      fill(nav, isCompared && tabs(LABELS, name, { row: null, trial: null }));
      fill(body, tab.element);
      if (hadFocus) nav.querySelector("[aria-current]")?.focus();
    }
    // A link may open on any tab, and must not pass by the reason to doubt what is there.
    fill(doubt, name !== "summary" && !summary.comparable && notice("warn", h("strong", { "aria-hidden": "true" }, "⚠ "), summary.note));
    tab.update(summary);
    dialog.update(summary, name);
  }

  return {
    element: h("div", { class: "stack comparison" }, head.element, nav, doubt, body, dialog.element),
    update() {
      head.show(source.settings());
      if (summary) drawBody();
    },
    refresh(id) {
      // Another run may be the missing baseline, or add to the noise floor.
      head.refresh();
      if (tab?.name === "charts" || id === null) tab?.refresh?.();
    },
  };
}

/** Opik's tabs that we lack show the summary. Its links to a page, a search or a row mean its items. */
function tabName() {
  const isAboutItems = ["page", "size", "search", "row", "only"].some((name) => stated(name) !== null);
  const name = stated("tab") ?? (isAboutItems ? "items" : "summary");
  return Object.hasOwn(TABS, name) ? name : "summary";
}

function heading(source, { baseline, candidate, suite }, actions) {
  const runs = [baseline, candidate].filter(Boolean);
  const labels = runLabels(runs, LONGEST_NAME);
  const label = (run) => labels[runs.indexOf(run)];
  const title = (run) => (source.isLive ? link(runAddress(run.id), { title: run.path }, label(run)) : h("span", { title: run.path }, label(run)));
  const named = (run, place) => [place > 0 && h("span", { class: "muted" }, " → "), title(run)];
  setTitle(runs.map(label).join(" → "));
  return h(
    "div",
    { class: "heading" },
    h(
      "div",
      null,
      h("p", { class: "muted small" }, source.isLive ? link(suiteAddress(suite.id), null, suite.name) : suite.name, ` · ${dateTime(runs.at(-1).modified)}`),
      h("h1", null, runs.map(named)),
    ),
    h("div", { class: "row" }, runs.filter((run) => run.state !== "ready").map((run) => h("span", { class: "small" }, `${label(run)} `, runState(run))), actions),
  );
}

function snapshotNotice({ held, total }, { complete }) {
  const isPart = held < total;
  const cases = isPart
    ? h("strong", null, `It holds only ${number(held)} of the ${counted(total, "case")}, regressions and fixes first. The summary covers them all.`)
    : total > 0 && `It holds ${total === 1 ? "the one case" : `all ${number(total)} cases`}.`;
  const unfinished = !complete && " A run was still being indexed when it was taken.";
  return notice(isPart || unfinished ? "warn" : "plain", "This is a snapshot, and does not follow the runs. ", cases, unfinished);
}

/** Settings change what the numbers mean, so they are always in sight. */
function settingsLine(source) {
  const setting = ([name, values]) =>
    h("span", { class: "badge" }, `${name}: ${[values].flat().join(", ")} `, source.isLive && link({ [name]: null }, { "aria-label": `Remove ${name}` }, "✕"));
  const settings = Object.entries(source.settings());
  return settings.length > 0 && h("div", { class: "row settings" }, settings.map(setting));
}
