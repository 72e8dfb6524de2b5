// Every run, newest first, and the choice of which to compare.

import { address, compareAddress, runAddress, suiteAddress } from "../shared/addresses.js";
import { get, pager } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { NONE, counted, dateTime, number, percent } from "../shared/format.js";
import { go, link, stated, statedCount, statedList } from "../shared/place.js";
import { problemNotice, redraw, region } from "../shared/region.js";
import { NUMERIC, moreButton, ofTotal, problemText, runState, searchBox, select, setTitle, table } from "../shared/widgets.js";

const PAGE_SIZE = 100;

export function runsPage() {
  const read = pager("runs");
  const seen = new Map();
  let isListed = false; // Only the list tells which of two runs is the baseline.
  const search = searchBox("Search runs", { loaded: null });
  const picking = h("div", { class: "row" });
  const suites = region({
    load: () => get("suites", { limit: 1000 }),
    draw: (page, current) =>
      (page.total > 1 || current) &&
      select("Suite", [["", "All"], ...page.suites.map(({ id, name }) => [id, name])], current ?? "", (suite) => go({ suite, loaded: null })),
    explain: () => null,
    attributes: { class: "contents" },
  });
  const list = region({
    async load({ query, count }, afresh) {
      const page = await read("runs", query, count, afresh);
      return page.total || query.q || query.suite ? page : { ...page, health: await get("health").catch(() => ({ folders: [] })) };
    },
    draw(page) {
      page.rows.forEach((run) => seen.set(run.id, run));
      isListed = true;
      drawPicking();
      return page.health ? nothingYet(page.health) : runsTable(page);
    },
    explain: (problem) => problemNotice(problem, link(address(""), null, "Show every run")),
  });

  function drawPicking() {
    const ids = statedList("picked");
    const age = (id) => seen.get(id)?.modified ?? "";
    const oldestFirst = ids.every(age) ? ids.toSorted((one, other) => age(one).localeCompare(age(other))) : ids;
    const compare = compareAddress(seen.get(oldestFirst[1])?.suite.id ?? "-", oldestFirst);
    redraw(
      picking,
      seen.size > 1 && h("span", { class: "muted small" }, ids.length > 1 ? `${ids.length} picked` : "Pick two runs to compare, or several for the matrix."),
      ids.length === 2 && isListed && link(compare, { class: "button primary" }, "Compare the two"),
      ids.length > 1 && h("a", { class: `button${ids.length > 2 ? " primary" : ""}`, href: address("matrix/report", { runs: oldestFirst.join() }) }, "Matrix"),
      ids.length > 0 && link({ picked: null }, { class: "button" }, "Clear"),
    );
    for (const box of list.element.querySelectorAll("[type=checkbox]")) box.checked = ids.includes(box.value);
  }

  function update() {
    search.update();
    suites.show(stated("suite"));
    list.show({ query: { q: stated("search"), suite: stated("suite") }, count: statedCount("loaded", PAGE_SIZE) });
    drawPicking();
  }

  setTitle("Runs");
  const tools = h("div", { class: "heading tools" }, h("div", { class: "row" }, h("h1", null, "Runs"), search.element, suites.element), picking);
  return { element: h("div", { class: "stack" }, tools, list.element), update, refresh: () => [list, suites].forEach((part) => part.refresh()) };
}

function runsTable({ rows, total, next }) {
  if (!rows.length) return h("p", { class: "muted" }, "No run matches. ", link(address(""), null, "Show every run"));
  const wide = { class: "wide" };
  const headings = [["", { "aria-label": "Picked" }], "Run", ["Suite", wide], "State", ["Items", { class: "number wide" }], "Pass rate", ["Written", wide], ["", { "aria-label": "Compare" }]];
  return h(
    "section",
    { class: "card" },
    table(headings, rows.map(runRow), { class: "runs", "aria-label": "Runs" }),
    Boolean(next) && h("div", { class: "row" }, moreButton(rows.length + PAGE_SIZE), ofTotal(rows.length, total)),
  );
}

function runRow(run) {
  const pick = (event) => {
    const others = statedList("picked").filter((id) => id !== run.id);
    go({ picked: event.target.checked ? [...others, run.id] : others }, { replace: true });
  };
  const box = { type: "checkbox", value: run.id, checked: statedList("picked").includes(run.id), onchange: pick };
  const problems = run.problems.length + run.more_problems;
  const [first] = run.problems;
  return h(
    "tr",
    null,
    h("td", null, h("input", { ...box, "aria-label": `Pick ${run.path}`, "data-focus": `pick ${run.id}` })),
    h(
      "th",
      { scope: "row" },
      link(runAddress(run.id), { "data-row": run.id, "data-focus": run.id }, run.name),
      h("div", { class: "muted small remark" }, run.path),
      first && h("div", { class: "small remark problem toned tone-warn" }, `⚠ ${problems > 1 ? `${counted(problems, "problem")}. ` : ""}${problemText(first)}`),
    ),
    h("td", { class: "wide suite" }, link(suiteAddress(run.suite.id), { "data-focus": `suite ${run.id}` }, run.suite.name)),
    h("td", { class: run.state === "ready" && "usual" }, runState(run)),
    h("td", { class: "number wide" }, number(run.items)),
    h("td", { class: "rate" }, run.pass_rate === null ? NONE : [h("span", null, percent(run.pass_rate)), h("progress", { class: "wide", value: run.pass_rate, "aria-hidden": "true" })]),
    h("td", { class: "wide muted when" }, dateTime(run.modified)),
    h("td", NUMERIC, run.state !== "failed" && link(compareAddress(run.suite.id, [run.id]), { title: "Compare with its baseline", "data-focus": `compare ${run.id}` }, "Compare")),
  );
}

function nothingYet({ folders }) {
  const folder = ({ path, problems }) => h("li", null, h("code", null, path), problems.map((problem) => h("div", { class: "toned tone-bad" }, problem)));
  return h(
    "section",
    { class: "card empty" },
    h("h2", null, "No runs yet"),
    h("p", null, `Write a result file into ${folders.length > 1 ? "one of these folders" : "the watched folder"}, and it appears here at once:`),
    h("ul", null, folders.map(folder)),
    h("p", null, "It can be JSON, NDJSON, CSV, TSV or TOON, plain or compressed, or what your eval harness writes. The smallest is one line a case:"),
    h("pre", null, '{"id": "refund-policy", "passed": true, "score": 0.9}'),
    h("p", null, "A second run is compared with the first. To look around with invented runs, start ", h("code", null, "rundelta serve --demo"), "."),
  );
}
