// A case's notes and scores, and the form that writes them.

import { fill, h } from "../shared/dom.js";
import { asText, dateTime } from "../shared/format.js";
import { toJson } from "../shared/json.js";
import { Problem, problemNotice } from "../shared/region.js";

const LONGEST_TEXT = 20_000;
const LONGEST_NAME = 200;
const SIDES = ["candidate", "baseline"];
const AUTHOR = "rundelta-author";
const VERDICTS = { pass: true, true: true, yes: true, fail: false, false: false, no: false };

/** For one case. It is never drawn again with the case, so that nothing disturbs the typing. */
export function caseNotes(source, key, onNoted) {
  let [loaded, runs, drawn] = [[], [], null];
  // Notes written here by id, and null for those deleted, until a reply knows of it. One may have left before.
  const unconfirmed = new Map();
  const [list, trouble] = [h("div", { class: "stack" }), h("div")];
  const labelled = (label, control) => h("label", null, h("span", { class: "muted small" }, label), control);
  const input = (name, attributes) => h("input", { type: "text", name, maxlength: LONGEST_NAME, ...attributes });
  const text = h("textarea", { rows: 3, maxlength: LONGEST_TEXT });
  const [score, metric, author] = [input("score", { placeholder: "pass, fail or 0.5", autocomplete: "off" }), input("metric"), input("author")];
  const about = h("select", null, SIDES.map((side) => h("option", { value: side }, side)));
  const save = h("button", { class: "primary", title: "Key: Ctrl+Enter" }, "Save");
  const form = h(
    "form",
    { hidden: true, "aria-label": "New note", onsubmit: submit, onkeydown },
    labelled("Note", text),
    h("div", { class: "row" }, labelled("Score", score), labelled("Of what", metric), labelled("Author", author), labelled("Run", about), save, h("button", { type: "button", onclick: hide }, "Cancel")),
  );
  const element = h("section", { class: "notes", "aria-label": "Notes" }, list, form, trouble);

  function onkeydown(event) {
    // Letters typed here are not the viewer's keys, and Esc leaves the form before the case.
    event.stopPropagation();
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
    else if (event.key === "Escape") hide();
    else return;
    event.preventDefault();
  }

  function hide() {
    form.hidden = true;
    fill(trouble);
    regainFocus();
  }

  function regainFocus() {
    element.closest("[tabindex]")?.focus({ preventScroll: true });
  }

  async function attempt(button, write) {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    try {
      await write();
      onNoted();
      fill(trouble);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      fill(trouble, problemNotice(error));
    } finally {
      button.ariaDisabled = null;
      drawList();
    }
  }

  function submit(event) {
    event.preventDefault();
    attempt(save, async () => {
      const value = scoreOf(score.value);
      if (value === null && !text.value.trim()) throw new Problem("bad_body", "The note is empty.", "Write a comment or give a score.");
      const [run, baseline] = about.value === "baseline" ? runs : runs.toReversed();
      const note = { run, baseline, key, text: text.value, score: value, metric: value === null ? "" : metric.value, author: author.value };
      const sent = [text, score].map((field) => [field, field.value]);
      const added = await source.addNote(note);
      unconfirmed.set(added.id, added);
      // What was typed in the meantime stays, as the next note.
      for (const [field, saved] of sent) if (field.value.startsWith(saved)) field.value = field.value.slice(saved.length).trimStart();
      remembered(note.author);
      if (!text.value && !score.value) hide();
    });
  }

  function remover({ id }) {
    const remove = ({ currentTarget: button }) => {
      // A note cannot be brought back, so one stray click must not be enough.
      if (button.textContent === "Delete") return void (button.textContent = "Delete for good");
      attempt(button, async () => {
        await source.deleteNote(id).catch((error) => error.code === "note_not_found" || Promise.reject(error));
        unconfirmed.set(id, null);
        regainFocus();
      });
    };
    return h("button", { class: "plain small", onclick: remove, onblur: ({ currentTarget: button }) => (button.textContent = "Delete") }, "Delete");
  }

  function drawList() {
    const one = (note) => {
      const scored = note.score !== null && h("strong", null, `${note.metric ?? "score"}: ${asText(note.score)} `);
      const origin = h("span", { class: "muted small" }, [note.author, note.path, dateTime(note.created)].filter(Boolean).join(" · "));
      return h("article", { class: "notice tone-info" }, h("div", { class: "heading" }, origin, remover(note)), h("div", { class: "value" }, scored, note.text));
    };
    const notes = [...loaded.filter(({ id }) => !unconfirmed.has(id)), ...unconfirmed.values()].filter(Boolean);
    // Drawing the same again would take back a first click on Delete.
    if (toJson(notes) !== drawn) fill(list, notes.map(one));
    drawn = toJson(notes);
  }

  return {
    element,
    /** From here on a note can be saved, though the case may still be loading. */
    compare(summary) {
      runs = [summary.baseline.id, summary.candidate.id];
    },
    update(found) {
      loaded = found.notes;
      for (const [id, note] of unconfirmed) if (loaded.some((each) => each.id === id) === Boolean(note)) unconfirmed.delete(id);
      const [chosen, sides] = [about.value, SIDES.filter((side) => found.items[side].length)];
      fill(about, sides.map((side) => h("option", { value: side, selected: side === chosen }, side)));
      drawList();
    },
    write() {
      form.hidden = false;
      author.value ||= remembered();
      text.focus();
      form.scrollIntoView({ block: "nearest" });
    },
  };
}

function scoreOf(typed) {
  const word = typed.trim().toLowerCase();
  if (!word) return null;
  if (Object.hasOwn(VERDICTS, word)) return VERDICTS[word];
  if (/^[+-]?(\d+\.?\d*|\.\d+)$/.test(word)) return Number(word);
  throw new Problem("bad_body", `"${typed}" is not a score.`, "Give pass, fail, or a number such as 0.5.");
}

/** The last author's name. A browser may refuse to keep it. */
function remembered(name) {
  try {
    if (name !== undefined) localStorage.setItem(AUTHOR, name);
    return localStorage.getItem(AUTHOR) ?? "";
  } catch {
    return "";
  }
}
