// One case, whole: every field, the words that changed, its trials and its notes.

import { h } from "../shared/dom.js";
import { isBlank, valuesOf } from "../shared/fields.js";
import { asText, dateTime, number } from "../shared/format.js";
import { toJson } from "../shared/json.js";
import { go, link, stated, statedCount } from "../shared/place.js";
import { region } from "../shared/region.js";
import { briefValue, fieldRow, keyText, sidesHead, trialsText } from "../shared/values.js";
import { badge } from "../shared/widgets.js";

const CLOSED = { row: null, trial: null };

export function caseDialog(source) {
  let summary, tab, openKey;
  const title = h("h2", { id: "case-title" });
  const content = region({
    load: async ({ key, settings }) => ({ fields: await source.fields(summary), found: await source.wholeCase(key, settings) }),
    draw: ({ fields, found }, { trial }) => whole(found, fields, summary, trial),
  });
  // The neighbours are those of the list that the case was opened from.
  const rows = () => [...document.querySelectorAll("[data-row]")];
  const step = (by) => () => {
    const listed = rows();
    const next = listed[listed.findIndex((each) => each.dataset.row === openKey) + by];
    if (next) go({ ...CLOSED, row: next.dataset.row }, { replace: true });
  };
  const button = (label, key, onclick) => h("button", { "aria-keyshortcuts": key, title: `Key: ${key}`, onclick }, label);
  const close = () => go({ ...CLOSED, tab });
  const stepping = h("div", { class: "row" }, button("Previous", "k", step(-1)), button("Next", "j", step(1)));
  const heading = h("div", { class: "heading" }, title, h("div", { class: "row" }, stepping, button("Close", "Escape", close)));
  const element = h(
    "dialog",
    {
      class: "case",
      "aria-labelledby": title.id,
      onclose: () => openKey !== null && !element.open && close(),
      onclick: (event) => event.target === element && close(),
    },
    // With the focus here and not on a button, Space scrolls.
    h("div", { class: "stack", tabindex: -1, autofocus: true }, heading, content.element),
  );

  function update(latest, tabName) {
    const lastKey = openKey;
    [summary, tab, openKey] = [latest, tabName, (latest.status === "compared" && stated("row")) || null];
    if (openKey !== null) {
      title.textContent = keyText(openKey);
      stepping.hidden = tab === "charts";
      const version = [summary.baseline, summary.candidate].map((run) => [run.modified, run.items, run.state]);
      content.show({ key: openKey, settings: source.settings(), trial: statedCount("trial", 1), version });
      if (!element.open) element.showModal();
    } else if (lastKey) {
      element.close();
      rows().find((each) => each.dataset.row === lastKey)?.focus({ preventScroll: true });
    }
  }

  return { element, update };
}

function whole(found, fields, summary, wanted) {
  const trials = [found.items.baseline, found.items.candidate];
  const count = Math.max(...trials.map((items) => items.length));
  const trial = Math.min(wanted, count);
  const sides = trials.map((items) => valuesOf(items[trial - 1]));
  const changes = new Map(found.changes.map((change) => [change.field, change]));
  const isPaired = trials.every((items) => items.length);
  const row = (name) => {
    const change = changes.get(name);
    const values = sides.map((each) => each.get(name));
    if (!change) return fieldRow(name, values, null, true, isPaired && count === 1 && asText(values[0]) !== asText(values[1]) && notCounted());
    // With trials, the change and its delta describe them all, and this row shows one.
    return fieldRow(name, values, count === 1 ? change : toJson(values[0]) !== toJson(values[1]) && {}, true);
  };
  const names = fields.inReadingOrder([...sides.flatMap((each) => [...each.keys()]), ...changes.keys()]);
  const place = (side) => (found.position[side] === null ? `not in the ${side}` : `item ${number(found.position[side])} of the ${side}`);
  return [
    h("div", { class: "row" }, badge(found.status), trialsText(found.trials), h("span", { class: "muted small" }, `${place("baseline")}, ${place("candidate")}`)),
    found.notes.map(note),
    count > 1 && [trialsTable(trials, count, trial, fields, summary), h("h3", null, `Trial ${trial} of ${count}`)],
    h("table", { class: "sides whole", "aria-label": "Fields" }, sidesHead(summary), h("tbody", null, names.map(row))),
  ];
}

function notCounted() {
  return h("span", { class: "uncounted", title: "The field is ignored, describes the whole run, or only differs in spelling." }, " not counted");
}

function trialsTable(trials, count, current, fields, summary) {
  const names = fields.brief.filter((name) => !["input", "reason", "other"].includes(fields.roles.get(name)));
  const cell = (item) => {
    const values = valuesOf(item);
    const line = (name) => h("div", { class: "value" }, h("span", { class: "field" }, `${name} `), briefValue(values.get(name)));
    return h("td", null, names.filter((name) => !isBlank(values.get(name))).map(line));
  };
  const row = (_, place) => {
    const opening = link({ trial: place + 1 }, { "aria-current": place + 1 === current && "true", "data-focus": `trial ${place}` }, `Trial ${place + 1}`);
    return h("tr", null, h("th", { scope: "row" }, opening), trials.map((items) => cell(items[place])));
  };
  return h("div", { class: "trials" }, h("table", { class: "sides", "aria-label": "Trials" }, sidesHead(summary, "Trial"), h("tbody", null, Array.from({ length: count }, row))));
}

function note({ author, created, path, text, score, metric }) {
  const scored = score !== null && h("strong", null, `${metric ?? "score"}: ${asText(score)} `);
  return h("div", { class: "notice tone-info" }, h("div", { class: "muted small" }, [author, path, dateTime(created)].filter(Boolean).join(" · ")), h("div", { class: "value" }, scored, text));
}
