// One case, whole: its notes, its trials, its conversation, its expected answer and every field.

import { answersTable } from "../case/answers.js";
import { conversation } from "../case/conversation.js";
import { caseNotes } from "../case/notes.js";
import { openedFromSnapshot } from "../case/opening.js";
import { NO_TRIALS, statedTrials, trialChoice } from "../case/trials.js";
import { fill, h } from "../shared/dom.js";
import { valuesOf } from "../shared/fields.js";
import { asText, number } from "../shared/format.js";
import { toJson } from "../shared/json.js";
import { go, stated } from "../shared/place.js";
import { region } from "../shared/region.js";
import { fieldRow, keyText, sidesHead, trialsText } from "../shared/values.js";
import { badge, notice } from "../shared/widgets.js";

const CLOSED = { row: null, ...NO_TRIALS };
const RESULTS = ["output", "verdict", "status", "reason", "error"];
// The frame presses j and k.
const KEYS = { ArrowRight: "j", ArrowLeft: "k", n: "n", d: "d" };

export function caseDialog(source, onNoted) {
  let summary, tab, openKey;
  let [view, openings, owedSteps] = [{}, 0, 0];
  const [title, notesPlace] = [h("h2", { id: "case-title" }), h("div", { class: "contents" })];
  // Each keeps its draft while other cases are read.
  const notesByKey = new Map();
  const notesOf = (key) => notesByKey.get(key) ?? notesByKey.set(key, caseNotes(source, key, onNoted)).get(key);
  const content = region({
    async load({ key, settings, trials }) {
      const [fields, found] = await Promise.all([source.fields(summary), source.wholeCase(key, settings, trials)]);
      return { fields, found: source.isLive ? found : openedFromSnapshot(found, trials) };
    },
    draw({ fields, found }, { key, trials, opening }) {
      const isNew = view.name !== toJson([key, trials, opening]);
      if (isNew) view = { name: toJson([key, trials, opening]), unfolded: new Set() };
      const talk = found.transcript && conversation(found.transcript, summary, view.unfolded);
      if (source.isLive) notesOf(key).update(found);
      // This runs once the case is in the page. A run that only grew leaves the reader's place alone.
      if (isNew) queueMicrotask(() => (element.scrollTo(0, 0), talk?.reveal()));
      return whole(found, fields, summary, talk);
    },
  });
  // The neighbours are those of the list that the case was opened from.
  const rows = () => [...document.querySelectorAll("[data-row]")];
  const step = (by) => () => {
    const listed = [...new Set(rows().map((each) => each.dataset.row))];
    const next = listed[listed.indexOf(openKey) + by];
    if (!listed.length) owedSteps += by;
    else if (next !== undefined) go({ ...CLOSED, row: next }, { replace: true });
  };
  /** A link may bring its case before the list. Steps asked for until then are taken now, unless a note was begun. */
  function catchUp() {
    const by = owedSteps;
    owedSteps = 0;
    if (by && !notesPlace.contains(document.activeElement)) step(by)();
  }
  const button = (label, key, onclick) =>
    h("button", { "aria-keyshortcuts": key, title: `Key: ${key}`, onclick }, label, key.length === 1 && h("kbd", { class: "wide", "aria-hidden": "true" }, key));
  const close = () => go({ ...CLOSED, tab });
  const stepping = h("div", { class: "row" }, button("Previous", "k", step(-1)), button("Next", "j", step(1)));
  const writing = source.isLive && button("Add note", "n", () => notesOf(openKey).write());
  const heading = h("div", { class: "heading" }, title, h("div", { class: "row" }, writing, stepping, button("Close", "Escape", close)));
  // With the focus here and not on a button, Space scrolls.
  const body = h("div", { class: "stack", tabindex: -1, autofocus: true }, heading, notesPlace, content.element);
  const element = h(
    "dialog",
    {
      class: "case",
      "aria-labelledby": title.id,
      // The close event comes a frame later, and a reply in between would open the case again.
      oncancel: close,
      onclose: () => openKey !== null && !element.open && close(),
      onclick: (event) => event.target === element && close(),
    },
    body,
  );
  // On the window, since the focus leaves the dialog whenever what held it is drawn again.
  addEventListener("keydown", function onKey(event) {
    if (!element.isConnected) return removeEventListener("keydown", onKey);
    if (!element.open || event.ctrlKey || event.metaKey || event.altKey || event.shiftKey || !Object.hasOwn(KEYS, event.key)) return;
    event.preventDefault();
    element.querySelector(`[aria-keyshortcuts=${KEYS[event.key]}]`)?.click();
  });
  // What sticks below the heading must know its height, which a long key changes.
  new ResizeObserver(() => element.style.setProperty("--heading", `${heading.offsetHeight}px`)).observe(heading);

  function update(latest, tabName) {
    const lastKey = openKey;
    [summary, tab, openKey] = [latest, tabName, (latest.status === "compared" && stated("row")) || null];
    if (openKey !== lastKey) {
      [view, owedSteps] = [{}, 0];
      content.clear();
    }
    if (openKey !== null) {
      title.textContent = title.title = keyText(openKey);
      stepping.hidden = tab === "charts";
      if (source.isLive) notesOf(openKey).compare(summary);
      if (source.isLive && openKey !== lastKey) fill(notesPlace, notesOf(openKey).element);
      const version = [summary.baseline, summary.candidate].map((run) => [run.modified, run.items, run.state]);
      content.show({ key: openKey, settings: source.settings(), trials: statedTrials(), version, opening: openings });
      if (!element.open) element.showModal();
    } else if (lastKey) {
      element.close();
      openings++;
      rows().find((each) => each.dataset.row === lastKey)?.focus({ preventScroll: true });
    }
  }

  return { element, update, catchUp };
}

function whole(found, fields, summary, talk) {
  const trials = [found.items.baseline, found.items.candidate];
  const count = Math.max(...trials.map((items) => items.length));
  const sides = [found.shown.baseline, found.shown.candidate].map(({ trial }, side) => valuesOf(trials[side][trial]));
  const changes = new Map(found.changes.map((change) => [change.field, change]));
  const isPaired = trials.every((items) => items.length);
  const row = (name) => {
    const change = changes.get(name);
    const values = sides.map((each) => each.get(name));
    // Two trials may differ in their result though the runs' trials, taken together, do not.
    const isResult = count > 1 && isPaired && RESULTS.includes(fields.roles.get(name));
    if (!change && !isResult) return fieldRow(name, values, null, true, isPaired && count === 1 && asText(values[0]) !== asText(values[1]) && notCounted());
    // With trials, the change and its delta describe them all, and this row shows one.
    return fieldRow(name, values, count === 1 ? change : toJson(values[0]) !== toJson(values[1]) && {}, true);
  };
  const table = (label, names) => h("table", { class: "sides whole", "aria-label": label }, sidesHead(summary), h("tbody", null, names.map(row)));
  const stepFields = found.transcript?.fields.filter(Boolean) ?? [];
  const chats = [...new Set(stepFields.map((field) => field.slice(0, field.lastIndexOf("."))))];
  const names = fields.inReadingOrder([...sides.flatMap((each) => [...each.keys()]), ...changes.keys()]);
  const drawRecord = ({ currentTarget: details }) => details.children.length === 1 && details.append(table("As recorded", chats));
  const place = (side) => (found.position[side] === null ? `not in the ${side}` : `item ${number(found.position[side])} of the ${side}`);
  return [
    h("div", { class: "row" }, badge(found.status), trialsText(found.trials), h("span", { class: "muted small" }, `${place("baseline")}, ${place("candidate")}`)),
    trialChoice(found, fields, summary),
    found.anchors && !talk && notice("plain", "This snapshot does not hold the conversations of these two trials side by side."),
    talk?.element,
    found.answers.length > 0 && answersTable(found.answers, summary),
    (talk || found.answers.length > 0) && h("h3", null, "Fields"),
    table("Fields", names.filter((name) => ![...stepFields, ...chats].includes(name))),
    talk && h("details", { "data-fold": "recorded", ontoggle: drawRecord }, h("summary", { class: "muted small" }, "The conversations as recorded")),
  ];
}

function notCounted() {
  return h("span", { class: "uncounted", title: "The field is ignored, describes the whole run, or only differs in spelling." }, " not counted");
}
