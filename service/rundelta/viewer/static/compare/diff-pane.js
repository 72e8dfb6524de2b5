// Only the changes, over the whole of both runs, and the fields to filter them by.

import { h } from "../shared/dom.js";
import { counted, number } from "../shared/format.js";
import { go, link, statedCount, statedList } from "../shared/place.js";
import { region } from "../shared/region.js";
import { SHORT, breakable, changedValues, deltaText, keyText } from "../shared/values.js";
import { badge, chip, ofTotal } from "../shared/widgets.js";

const PAGE_SIZE = 100;
const CHIPS_SHOWN = 10;
const CHANGES_SHOWN = 12;

export function diffPane(source, fromTheStart) {
  const choose = (fields) => go({ ...fromTheStart, fields, changes: null });
  const isSettled = (page) => page.complete !== false && page.search_complete !== false;
  const filter = region({
    // Counted without the filter itself, or choosing one field would hide the others.
    load: (query) => source.changedFields({ ...query, fields: [] }),
    isSettled,
    explain: () => null,
    draw({ fields: counts, ignored }, { fields: chosen }) {
      const changed = new Map(Object.entries(counts).toSorted(([, one], [, other]) => other - one));
      const one = (name) =>
        chip(name, () => statedList("fields"), choose, null, name, " ", h("span", { class: "muted" }, changed.has(name) ? number(changed.get(name)) : ignored.includes(name) && "ignored"));
      const first = [...new Set([...[...changed.keys()].slice(0, CHIPS_SHOWN), ...chosen])];
      const rest = [...new Set([...changed.keys(), ...ignored])].filter((name) => !first.includes(name));
      return [
        h("div", { class: "row" }, first.map(one)),
        rest.length > 0 && h("details", { "data-fold": "fields" }, h("summary", { class: "muted small" }, counted(rest.length, "other field")), h("div", { class: "row" }, rest.map(one))),
      ];
    },
    attributes: { class: "filter", role: "group", "aria-label": "Filter by field" },
  });
  const list = region({
    load: ({ query, count }, afresh) => source.rows("diff", query, count, afresh),
    isSettled,
    explain: () => null,
    draw({ rows, total, next }) {
      const more = () => go({ changes: rows.length + PAGE_SIZE }, { replace: true });
      return [
        rows.length ? rows.map(entry) : h("p", { class: "muted" }, "No changes."),
        Boolean(next) && h("div", { class: "row" }, h("button", { "data-focus": "more", onclick: more }, "More changes"), ofTotal(rows.length, total)),
      ];
    },
    attributes: { class: "changes" },
  });
  return {
    element: h("aside", { class: "card diff", "aria-label": "Changes" }, h("h2", null, "Changes"), filter.element, list.element),
    show(query) {
      filter.show({ ...query, sort: null });
      list.show({ query, count: statedCount("changes", PAGE_SIZE) });
    },
    refresh: () => [filter, list].forEach((part) => part.refresh()),
  };
}

function entry({ key, status, changes }) {
  const line = (change) => {
    const [before, after] = changedValues(change.baseline, change.candidate);
    const isShort = [before, after].every((each) => typeof each === "string" && each.length <= SHORT);
    const values = isShort
      ? h("span", { class: "mono" }, before, " → ", after, deltaText(change))
      : [h("div", { class: "value before" }, before), h("div", { class: "value after" }, after, deltaText(change))];
    return h("li", null, h("span", { class: "field" }, breakable(change.field)), " ", values);
  };
  const unseen = changes.length > CHANGES_SHOWN && h("li", { class: "muted" }, counted(changes.length - CHANGES_SHOWN, "more change"));
  const title = h("div", { class: "row" }, link({ tab: "items", row: key }, { "data-focus": `change ${key}` }, keyText(key)), badge(status));
  return h("article", null, title, h("ul", null, changes.slice(0, CHANGES_SHOWN).map(line), unseen));
}
