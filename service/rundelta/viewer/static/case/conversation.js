// Two conversations in one pair of columns. Stretches in which the runs act alike are folded.

import { h } from "../shared/dom.js";
import { counted, number } from "../shared/format.js";
import { runLabels } from "../shared/values.js";
import { stepRow } from "./step.js";

const STEPS_AROUND = 2;
const FEWEST_FOLDED = 3;
const NAME_IN_A_COLUMN = 24;

/** `unfolded` keeps which stretches the reader opened, by their first step, so that drawing again leaves them open. */
export function conversation(transcript, summary, unfolded) {
  const { steps, first_divergence: divergence, rejoins_at: rejoin, first_change: change } = transcript;
  const differs = (place) => ["changed", "diverged"].includes(steps[place]?.match);
  // A call in other words may yet have asked for something else, so it is not hidden.
  const isNotable = (place) => differs(place) || place === rejoin || (steps[place]?.match === "reworded" && Boolean(steps[place].baseline?.tool));
  const isNear = (place) => place === 0 || place === steps.length - 1 || isNotable(place - 1) || isNotable(place) || [1, STEPS_AROUND].some((ahead) => differs(place + ahead));
  const landmark = (tone, text) => h("div", { class: `landmark tone-${tone}` }, text);
  const row = (place) => [
    place === divergence && landmark("bad", "The runs diverge here"),
    place === rejoin && landmark("info", "They rejoin here"),
    stepRow(steps[place], place),
  ];
  const fold = (places) => {
    const reworded = places.filter((place) => steps[place].match === "reworded").length;
    const unfold = ({ currentTarget: button }) => {
      unfolded.add(places[0]);
      const rows = places.map((place) => stepRow(steps[place], place));
      button.replaceWith(...rows);
      rows[0].focus({ preventScroll: true });
    };
    const label = `${counted(places.length, "step")} alike${reworded ? `, ${number(reworded)} in other words` : ""}`;
    return h("button", { class: "fold", onclick: unfold }, `Show ${label} `, h("span", { class: "muted" }, `(${places[0] + 1}–${places.at(-1) + 1})`));
  };
  const stretches = [];
  for (const place of steps.keys()) {
    if (place && isNear(place) === isNear(place - 1)) stretches.at(-1).push(place);
    else stretches.push([place]);
  }
  const stretch = (places) => (isNear(places[0]) || places.length < FEWEST_FOLDED || unfolded.has(places[0]) ? places.map(row) : fold(places));

  const runs = [summary.baseline, summary.candidate];
  const labels = runLabels(runs, NAME_IN_A_COLUMN);
  const column = (role, side) => h("div", { title: runs[side].path }, h("span", { class: "muted" }, `${role} `), labels[side]);
  const isPaired = transcript.fields.every(Boolean);
  const starts = isPaired ? [...steps.keys()].filter((place) => place === divergence || (differs(place) && !differs(place - 1))) : [];
  const opening = divergence ?? change;
  let current = opening;
  const next = () => show((current = starts.find((place) => place > current) ?? starts[0])).focus({ preventScroll: true });
  const toNext = starts.length > 0 && h("button", { "aria-keyshortcuts": "d", title: "Key: d", onclick: next }, "Next difference");
  const element = h(
    "section",
    { class: "conversation", "aria-label": "Conversation" },
    h("div", { class: `notice reading tone-${divergence === null ? "info" : "bad"}` }, h("span", null, transcript.reading), toNext),
    h("div", { class: "column-names" }, h("div", { class: "muted" }, "Step"), ["Baseline", "Candidate"].map(column)),
    stretches.map(stretch),
  );

  function show(place, isEnoughInSight = false) {
    const found = element.querySelector(`[data-step="${place}"]`);
    const { height, bottom } = found.getBoundingClientRect();
    if (!(isEnoughInSight && bottom <= innerHeight)) found.scrollIntoView({ block: height < innerHeight / 3 ? "center" : "start" });
    return found;
  }

  return { element, reveal: () => opening !== null && show(opening, true) };
}
