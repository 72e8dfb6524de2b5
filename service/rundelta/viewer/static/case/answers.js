// Each run's output against the expected answer, with the words that it does not have marked.

import { h } from "../shared/dom.js";
import { asText } from "../shared/format.js";
import { breakable, changedValues, sidesHead, wholeValue } from "../shared/values.js";

const TITLE = "Against the expected answer";

export function answersTable(answers, summary) {
  const table = h("table", { class: "sides whole" }, sidesHead(summary), h("tbody", null, answers.map(rows)));
  return h("section", { class: "stack answer", "aria-label": TITLE }, h("h3", null, TITLE), table);
}

function rows({ expected_field: expectedField, output_field: outputField, expected, baseline, candidate }) {
  const cell = (output) => {
    if (output === null || output === undefined) return h("td", { class: "muted" }, "No output.");
    const isEqual = asText(output).trim() === asText(expected).trim();
    const shown = isEqual ? wholeValue(output) : changedValues(expected, output, true)[1];
    return h("td", null, h("div", { class: "value" }, shown), isEqual && h("span", { class: "badge" }, "= as expected"));
  };
  const row = (name, cells) => h("tr", null, h("th", { scope: "row" }, breakable(name)), cells);
  return [
    row(expectedField, h("td", { colspan: 2, class: "expected" }, h("div", { class: "value" }, wholeValue(expected)))),
    row(outputField, [baseline, candidate].map(cell)),
  ];
}
