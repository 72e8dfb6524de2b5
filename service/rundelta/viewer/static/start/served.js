// Starts the viewer on a daemon, and chooses the page that the URL asks for.

import { comparePage } from "../compare/compare-page.js";
import { unpack } from "../compare/packing.js";
import { SavedComparison } from "../compare/saved-comparison.js";
import { ServedComparison } from "../compare/served-comparison.js";
import { comparisonActions } from "../compare/share.js";
import { runPage } from "../runs/run-page.js";
import { wantsChart } from "../runs/run-view.js";
import { runsPage } from "../runs/runs-page.js";
import { address, compareAddress, runAddress } from "../shared/addresses.js";
import { get } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { frame } from "../shared/frame.js";
import { followEvents } from "../shared/live.js";
import { carried, followPlace, go, link, stated } from "../shared/place.js";
import { Problem, problemNotice } from "../shared/region.js";
import { suitePage } from "../suite/suite-page.js";

const connection = h("span", { class: "small", role: "status" });
const main = frame((brand) => link(address(""), null, brand), connection, link(address(""), null, "Runs"));
let shown = null;
// The icon's address is relative, and the browser reads it again whenever the page's own address changes.
document.querySelector("link[rel=icon]").href = address("viewer/icon.svg");
let stopFollowing = null;
let showRequests = 0;

followPlace(() => {
  const [kind, name] = wanted();
  if (shown?.kind !== kind || shown.page.name !== name) {
    const isFirst = shown === null;
    shown = { kind, page: kind(name) };
    shown.page.name ??= name;
    fill(main, shown.page.element);
    if (!isFirst) {
      main.focus({ preventScroll: true });
      scrollTo(0, 0);
    }
    follow(kind !== sharedPage);
  }
  shown.page.update();
});

/** What makes the page, and the name of what it shows. */
function wanted() {
  if (carried() !== null) return [sharedPage, carried()];
  if (/\/compare\/?$/.test(location.pathname)) return [servedPage, JSON.stringify(runNames(stated("experiments") ?? ""))];
  if (stated("run")) return [runPage, stated("run")];
  if (stated("trend")) return [suitePage, stated("trend")];
  return [runsPage, ""];
}

function runNames(experiments) {
  try {
    const names = JSON.parse(experiments);
    if (names.every((name) => typeof name === "string")) return names;
  } catch {
    // Some clients leave ids unquoted.
  }
  return experiments.replace(/^\s*\[|\]\s*$/g, "").split(",").map((name) => name.replace(/^[\s"']+|[\s"']+$/g, ""));
}

function servedPage(names) {
  const source = new ServedComparison(JSON.parse(names));
  if (!source.names.length || !source.names.every(Boolean)) {
    return { element: problemNotice(new Problem("bad_parameter", "This link names no run.", "Pick two from the list of runs.")), update() {} };
  }
  return {
    ...comparePage(source, (summary) => comparisonActions(source, summary)),
    get name() {
      return JSON.stringify(source.names);
    },
  };
}

function sharedPage(packed) {
  const element = h("div");
  let page = null;
  unpack(packed).then(
    (snapshot) => {
      page = comparePage(new SavedComparison(snapshot));
      fill(element, page.element);
      page.update();
    },
    (problem) => fill(element, problemNotice(problem)),
  );
  return { element, update: () => page?.update() };
}

/** A snapshot has nothing to do with this daemon's runs, and asks it nothing. */
function follow(isWanted) {
  if (isWanted) {
    stopFollowing ??= followEvents({ onChange: (id) => shown.page.refresh?.(id), onShow: showRequested, onConnection });
  } else {
    stopFollowing?.();
    stopFollowing = null;
    fill(connection);
  }
}

function onConnection(isOpen) {
  fill(connection, isOpen ? h("span", { class: "muted live" }, "Live") : h("span", { class: "badge tone-warn" }, "⚠ Not connected"));
}

/** A run is shown beside its baseline, unless it has none or its view file asks to see it alone. */
async function showRequested({ id, baseline: named }) {
  const mine = ++showRequests;
  try {
    const { run, comparison } = await get("show", { wait: 0 });
    if (mine !== showRequests || run?.id !== id) return; // A later request has taken its place.
    const isAlone = !named && (!comparison || wantsChart(run.view) || run.view.view === "explore");
    go(isAlone ? runAddress(run.id) : compareAddress(run.suite.id, named ? [named, run.id] : [run.id]));
  } catch (problem) {
    main.prepend(problemNotice(problem));
  }
}
