// One run: its items, its chart, how its fields were understood, and its versions.

import { compareAddress, suiteAddress } from "../shared/addresses.js";
import { get, pager } from "../shared/api.js";
import { fill, h } from "../shared/dom.js";
import { Fields } from "../shared/fields.js";
import { counted, dateTime, number, percent } from "../shared/format.js";
import { link, restate, stated, statedCount } from "../shared/place.js";
import { problemNotice, redraw, region } from "../shared/region.js";
import { breakable, briefValue, wholeValue } from "../shared/values.js";
import { NUMERIC, card, moreButton, notice, problemText, runState, setTitle, table, tabs } from "../shared/widgets.js";
import { runCharts } from "./run-chart.js";
import { versionsTable } from "./run-versions.js";
import { matching, viewOf, wantsChart } from "./run-view.js";

const LABELS = { items: "Items", chart: "Chart", about: "Fields and metadata", versions: "Versions" };
const PAGE_SIZE = 100;
// A filter is applied here, so it needs more items to find as many.
const READ_TO_FILTER = 1000;
const READ_TO_DRAW = 5000;
const COLUMNS = 10;
const PROBLEMS_SHOWN = 5;

export function runPage(name) {
  let run = null;
  const [read, readVersions] = [pager("items"), pager("versions")];
  const page = { name, element: h("div", { class: "stack" }), update, refresh };
  const [nav, about] = [h("div"), h("div", { class: "columns" })];
  const head = region({
    load: () => get(`runs/${encodeURIComponent(page.name)}`, { wait: 0.25 }),
    draw(loaded) {
      if (run) body.refresh();
      run = loaded;
      if (page.name !== run.id) restate({ run: (page.name = run.id) });
      fill(about, aboutRun(run));
      update();
      return heading(run);
    },
    explain(problem) {
      run = null;
      update();
      return problemNotice(problem);
    },
  });
  const body = region({
    load: ({ count }, afresh) => read(`runs/${run.id}/items`, { flat: true }, count, afresh),
    draw(items, { tab, view, step }) {
      const fields = new Fields(run.fields);
      const rows = matching(items.rows, view.filters);
      const filters = view.filters.map(([field, text]) => `${field} = ${text}`).join(" and ");
      const covered = `${items.next ? `the first ${number(items.rows.length)} of ` : "all "}${counted(items.total, "item")}`;
      const coverage = filters ? [`${number(rows.length)} with ${filters}, among ${covered}. `, link({ filters: "none" }, null, "Drop the filter")] : `Showing ${covered}.`;
      return [
        view.remarks.map((remark) => notice("warn", remark)),
        tab === "chart" ? runCharts(run, view, rows) : itemsTable(run, view, fields, rows),
        h("div", { class: "row" }, Boolean(items.next) && moreButton(items.rows.length + step), h("span", { class: "muted small" }, coverage)),
      ];
    },
  });

  const versions = region({
    load: ({ count }, afresh) => readVersions(`runs/${run.id}/versions`, {}, count, afresh),
    draw: (loaded) => versionsTable(run, loaded, PAGE_SIZE),
  });

  function refresh(id) {
    if (!run || !id || id === run.id) head.refresh();
    if (!versions.element.hidden) versions.refresh();
  }

  function update() {
    head.show();
    const tab = Object.hasOwn(LABELS, stated("tab")) ? stated("tab") : run && wantsChart(run.view) ? "chart" : "items";
    const hasItems = Boolean(run?.items);
    // A file that is empty or broken just now still has its versions.
    redraw(nav, Boolean(run) && tabs(hasItems ? LABELS : { versions: LABELS.versions }, tab, { loaded: null }));
    versions.element.hidden = !run || tab !== "versions";
    if (!versions.element.hidden) versions.show({ count: statedCount("loaded", PAGE_SIZE) });
    about.hidden = !hasItems || tab !== "about";
    body.element.hidden = !hasItems || tab === "about" || tab === "versions";
    if (body.element.hidden) return;
    const view = viewOf(run);
    const step = tab === "chart" ? READ_TO_DRAW : view.filters.length ? READ_TO_FILTER : PAGE_SIZE;
    body.show({ tab, view, step, count: statedCount("loaded", step), row: stated("row") });
  }

  fill(page.element, head.element, nav, body.element, about, versions.element);
  return page;
}

function heading(run) {
  setTitle(run.name);
  const facts = [
    counted(run.items, "item"),
    run.pass_rate !== null && `${percent(run.pass_rate)} pass`,
    run.reported && `the harness reports ${run.reported.metric} ${number(run.reported.value)}`,
    run.crashed && "crashed",
    run.format,
  ];
  const problems = run.problems.slice(0, PROBLEMS_SHOWN);
  const unseen = run.problems.length + run.more_problems - problems.length;
  const place = h("p", { class: "muted small" }, link(suiteAddress(run.suite.id), null, run.suite.name), ` · ${run.path} · ${dateTime(run.modified)}`);
  return [
    h(
      "div",
      { class: "heading" },
      h("div", null, place, h("h1", null, run.name)),
      run.state !== "failed" && link(compareAddress(run.suite.id, [run.id]), { class: "button primary", "data-focus": "compare" }, "Compare with its baseline"),
    ),
    h("div", { class: "row" }, runState(run), facts.filter(Boolean).join(" · ")),
    problems.length > 0 &&
      notice(run.state === "failed" ? "bad" : "warn", h("strong", null, "⚠ Problems"), h("ul", null, problems.map((each) => h("li", null, problemText(each))), unseen > 0 && h("li", null, `And ${number(unseen)} more.`))),
  ];
}

function itemsTable(run, view, fields, rows) {
  const varying = run.fields.filter((field) => field.role !== "metadata" && field.count).map((field) => field.name);
  const keys = varying.filter((name) => ["key", "trial"].includes(fields.roles.get(name)));
  const fitting = new Set([...new Set([...keys, ...fields.brief, ...fields.inReadingOrder(varying)])].slice(0, COLUMNS));
  const columns = view.props.length ? view.props : [...new Set([...keys, ...fields.inReadingOrder(fitting)])];
  const kinds = new Map(run.fields.map((field) => [field.name, field.type === "number" ? NUMERIC : null]));
  const row = ({ position, values }) => {
    const isOpen = stated("row") === String(position);
    const toggle = link({ row: isOpen ? null : position }, { "data-row": position, "data-focus": `item ${position}`, "aria-expanded": String(isOpen), title: "Every field" }, String(position));
    const cell = (name) => h("td", kinds.get(name), h("div", { class: "value" }, briefValue(values.get(name))));
    return [h("tr", null, h("th", { scope: "row" }, toggle), columns.map(cell)), isOpen && h("tr", null, h("td", { colspan: columns.length + 1 }, listing([...values])))];
  };
  return h("section", { class: "card" }, table(["#", ...columns.map((name) => [name, kinds.get(name)])], rows.map(row), { class: "run-items", "aria-label": "Items" }));
}

function aboutRun({ fields, metadata, metrics }) {
  const role = (field) => [field.role, field.kind, field.direction && field.direction !== "unknown" && `${field.direction} is better`].filter(Boolean).join(", ");
  const row = (field) => h("tr", null, h("th", { scope: "row" }, breakable(field.name)), h("td", null, role(field), h("div", { class: "muted small" }, field.why)), h("td", NUMERIC, number(field.count)), h("td", NUMERIC, Number.isFinite(metrics[field.name]) && number(metrics[field.name])));
  const described = Object.entries(metadata);
  return [
    card("Fields", table(["Field", "Taken for", ["Items", NUMERIC], ["Mean", NUMERIC]], fields.map(row))),
    card("Metadata", described.length ? listing(described) : h("p", { class: "muted" }, "The run says nothing about itself.")),
  ];
}

function listing(entries) {
  const entry = ([name, value]) => [h("dt", { class: "field" }, breakable(name)), h("dd", { class: typeof value === "string" ? "value" : "value mono" }, wholeValue(value))];
  return h("dl", { class: "whole" }, entries.map(entry));
}
