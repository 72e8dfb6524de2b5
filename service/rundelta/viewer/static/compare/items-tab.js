// Both runs' items side by side, with what chooses and orders them. A pair is one table section, so the sides stay level.

import { h } from "../shared/dom.js";
import { isBlank, valuesOf } from "../shared/fields.js";
import { counted, number } from "../shared/format.js";
import { go, link, stated, statedCount, statedList } from "../shared/place.js";
import { problemNotice, redraw, region } from "../shared/region.js";
import { fieldRow, keyText, sidesHead, sidesOf, trialsText } from "../shared/values.js";
import { STATUSES, badge, chip, moreButton, notice, searchBox, select, signOf, toneOf } from "../shared/widgets.js";
import { diffPane } from "./diff-pane.js";
import { groupWith } from "./explanation-cards.js";

const PAGE_SIZE = 100;
const LARGEST_PAGE = 1000;
const CHANGES_SHOWN = 6;
const FROM_THE_START = { tab: "items", page: null, loaded: null };
const UNFILTERED = { ...FROM_THE_START, status: null, search: null, fields: null, sort: null, only: null };

/** `onListed` is called once the cases are in the page. */
export function itemsTab(source, onListed) {
  let summary;
  const search = searchBox("Search items", FROM_THE_START);
  const [choices, statuses] = [h("div", { class: "contents" }), h("div", { class: "row" })];
  const keys = region({
    load: () => source.fields(summary),
    draw: (fields) => keyChoices(fields, summary, source),
    explain: () => null,
    attributes: { class: "contents" },
  });
  const pane = diffPane(source, FROM_THE_START);
  const sections = new WeakMap();
  const list = region({
    async load({ query, count }, afresh) {
      const [fields, page] = await Promise.all([source.fields(summary), source.rows("pairs", query, count, afresh)]);
      return { fields, ...page };
    },
    isSettled: (page) => page.complete !== false && page.search_complete !== false,
    draw(page, { query, size }) {
      queueMicrotask(onListed);
      return pairsTable(page, query, size, summary, sections);
    },
    explain: (problem) => problemNotice(problem, link(UNFILTERED, null, "Clear the filters")),
    attributes: { class: "card pairs" },
  });
  const unused = ["filters", "sorting"].filter((name) => ![null, "", "[]"].includes(stated(name)));

  function update(latest) {
    summary = latest;
    const size = statedCount("size", PAGE_SIZE, LARGEST_PAGE);
    const status = statedList("status").flatMap((each) => each.split(","));
    const only = statedList("only");
    const where = [...new Set([...(source.settings().where ?? []), ...only])];
    const query = { ...source.settings(), where, status, fields: statedList("fields"), q: stated("search"), sort: stated("sort") };
    search.update();
    redraw(choices, sortChoice(summary));
    redraw(statuses, [only.length > 0 && onlyChip(summary, only), statusChips(summary.counts, status, only.length > 0)]);
    if (source.isLive) keys.show([summary.pairing, source.settings()]);
    list.show({ query: { ...query, offset: (statedCount("page", 1) - 1) * size }, size, count: statedCount("loaded", size) });
    pane.show(query);
  }

  const element = h(
    "div",
    { class: "stack" },
    unused.length > 0 && notice("warn", `This link's Opik ${unused.join(" and ")} are not applied here.`),
    h("div", { class: "row" }, search.element, choices, source.isLive && keys.element),
    statuses,
    h("div", { class: "items" }, list.element, pane.element),
  );
  return { element, update, refresh: () => [list, pane, keys].forEach((part) => part.refresh()) };
}

function onlyChip(summary, only) {
  const label = groupWith(summary, only)?.label ?? only.join(" and ");
  return chip("only", () => ["only"], () => go({ ...FROM_THE_START, only: null }), { title: "Show every case" }, `Only: ${label}`);
}

/** The counts are of the whole comparison, and would mislead beside a part of it. */
function statusChips(counts, chosen, isPart) {
  const choose = (status) => go({ ...FROM_THE_START, status });
  const one = (status) =>
    chip(status, () => chosen, choose, { class: `chip tone-${toneOf(status)}` }, h("span", { class: "toned" }, signOf(status)), status, !isPart && [" ", h("span", { class: "muted" }, number(counts[status]))]);
  return STATUSES.filter((status) => counts[status] || chosen.includes(status)).map(one);
}

function sortChoice({ deltas }) {
  const current = stated("sort") ?? "position";
  const byMetric = ({ metric }) => [[`delta:${metric}`, `${metric}: fell most`], [`-delta:${metric}`, `${metric}: rose most`]];
  const orders = [["position", "File order"], ["regressions", "Most regressed"], ["key", "Key"], ...deltas.filter((row) => row.delta !== null).flatMap(byMetric)];
  if (!orders.some(([order]) => order === current)) orders.push([current, current]);
  return select("Sort", orders, current, (sort) => go({ ...FROM_THE_START, sort }));
}

/** A declared key is taken from the address, since the summary may still be that of the key before. */
function keyChoices(fields, { pairing }, source) {
  const parts = (name) => (fields.names.includes(name) ? name : name.split(",").filter((part) => part !== "position"));
  const chosen = () => source.settings().key?.flatMap(parts) ?? pairing.key;
  const declared = source.settings().key;
  const change = (key) => go({ ...FROM_THE_START, key });
  const names = fields.names.filter((name) => fields.roles.get(name) !== "metadata");
  const current = chosen().join(" + ") || "position";
  const options = [["", declared ? "automatic" : `automatic (${current})`], ...new Set([...(declared ? [current] : []), "position", ...names])];
  const more = names.filter((name) => !chosen().includes(name));
  return [
    select("Pair by", options, declared ? current : "", change),
    chosen().length > 0 && select("and", [["", "nothing else"], ...more], "", (name) => change([...chosen(), name])),
  ];
}

function pairsTable(page, query, size, summary, sections) {
  const { rows, total, fields } = page;
  const isReading = page.complete === false && h("p", { class: "muted small" }, "Still indexing: these are the rows read so far.");
  const isSearching = page.search_complete === false && h("p", { class: "muted small" }, "Still searching: there may be more.");
  const toStart = query.offset > 0 && link(FROM_THE_START, null, "Go to the first");
  if (!rows.length) {
    const none = total ? `There ${total === 1 ? "is" : "are"} only ${counted(total, "case")}. ` : "No case matches. ";
    return isReading || isSearching || h("p", { class: "muted" }, none, toStart || link(UNFILTERED, null, "Clear the filters"));
  }
  const sortedBy = /^-?delta:(.*)/.exec(query.sort ?? "")?.slice(1) ?? [];
  const always = [...fields.brief, ...sortedBy];
  const section = (pair) => {
    // A snapshot gives the same pairs whatever the query, and their sections depend on it.
    const about = always.join();
    if (sections.get(pair)?.about !== about) sections.set(pair, { about, element: pairSection(pair, fields, always) });
    return sections.get(pair).element;
  };
  const more = (side) => h("td", null, moreButton(rows.length + size, side));
  const range = `${number(query.offset + 1)}–${number(query.offset + rows.length)} of ${counted(total, "case")}. `;
  // A case then reads "unchanged" even though another field differs.
  const narrowed = query.fields.length > 0 && [h("strong", null, ` Only changes in ${query.fields.join(", ")} count. `), link({ ...FROM_THE_START, fields: null }, null, "Count every field")];
  return [
    isReading,
    isSearching,
    h("p", { class: "muted small", role: "status" }, range, toStart, narrowed),
    h(
      "table",
      { class: "sides", "aria-label": "Items" },
      sidesHead(summary),
      rows.map(section),
      Boolean(page.next) && h("tfoot", null, h("tr", null, h("td", { class: "muted small" }, `${number(total - query.offset - rows.length)} more`), more("baseline"), more("candidate"))),
    ),
  ];
}

function pairSection(pair, fields, always) {
  const { key, status } = pair;
  const sides = [pair.baseline, pair.candidate].map(valuesOf);
  const changes = new Map(pair.changes.map((change) => [change.field, change]));
  // A conversation's steps are too long for a list, and its output shows how it ended.
  const changed = fields.inReadingOrder(changes.keys());
  const listed = changed.filter((name) => fields.roles.get(name) !== "steps");
  const isFilled = (name) => sides.some((values) => !isBlank(values.get(name)));
  const names = fields.inReadingOrder([...always.filter(isFilled), ...listed.slice(0, CHANGES_SHOWN)]);
  const row = (name) => {
    const change = changes.get(name);
    return fieldRow(name, change ? sidesOf(change, pair.trials) : sides.map((values) => values.get(name)), change);
  };
  const unseen = changed.filter((name) => !names.includes(name)).length;
  const opening = link({ tab: "items", row: key }, { "data-row": key, "data-focus": `case ${key}` }, keyText(key));
  const title = h("div", { class: "row" }, opening, badge(status), trialsText(pair.trials), unseen > 0 && h("span", { class: "muted small" }, `${counted(unseen, "more change")} inside`));
  return h("tbody", { class: `pair tone-${toneOf(status)}` }, h("tr", null, h("th", { colspan: 3, scope: "rowgroup" }, title)), names.map(row));
}
