// A comparison in reading order: can it be trusted, what broke, what was mended, what moved, and what it cost.

import { runAddress } from "../shared/addresses.js";
import { h, isWebUrl, webLink } from "../shared/dom.js";
import { counted, number, numbersApart, percent, signed } from "../shared/format.js";
import { link, stated, statedList } from "../shared/place.js";
import { redraw } from "../shared/region.js";
import { fieldRow, keyText, sidesHead } from "../shared/values.js";
import { STATUSES, card, notice, signOf, table, toneOf } from "../shared/widgets.js";
import { UNFILTERED, casesOf, explanationCards } from "./explanation-cards.js";
import { labelCards } from "./label-cards.js";
import { metricsCard, tradeoffCard } from "./metric-cards.js";

const FIRST_FINDINGS = 5;
const SAME_BEGINNING = 60;
const ONLY_WARN = ["lost_scores", "mixed_cost_sources"];
const SECTION_OF_OPIK_TAB = new Map([["scores", "Metrics"], ["config", "What differs"]]);

export function summaryTab(source) {
  const element = h("div", { class: "stack" });
  let drawn = {};
  function update(summary) {
    const more = statedList("more").join();
    if (drawn.summary === summary && drawn.more === more) return;
    redraw(element, summary.status === "compared" ? compared(summary) : notCompared(summary, source));
    const section = !drawn.summary && SECTION_OF_OPIK_TAB.get(stated("tab"));
    if (section) requestAnimationFrame(() => element.querySelector(`[aria-label="${section}"]`)?.scrollIntoView());
    drawn = { summary, more };
  }
  return { element, update };
}

function compared(summary) {
  const { comparable, counts, metadata_diff: differences } = summary;
  const cautions = summary.warnings.filter((warning) => ONLY_WARN.includes(warning.code));
  const count = (status) =>
    link({ ...UNFILTERED, tab: "items", status }, { class: `count tone-${counts[status] ? toneOf(status) : "plain"}` }, h("strong", null, number(counts[status])), h("span", null, signOf(status), status));
  const difference = ({ field, baseline, candidate }) => fieldRow(field, [baseline, candidate], {});
  return [
    notice(comparable ? "plain" : "warn", h("strong", { "aria-hidden": "true" }, comparable ? "✓ " : "⚠ "), summary.note, " ", h("span", { class: "muted" }, `Pairing: ${summary.pairing.reason}`)),
    cautions.map((caution) => notice("warn", h("strong", { "aria-hidden": "true" }, "⚠ "), caution.detail)),
    h(
      "section",
      { class: "card assessment" },
      h("div", null, h("p", null, summary.assessment), nextStep(summary)),
      h("div", { class: "counts" }, STATUSES.filter((status, place) => counts[status] || place < 2).map(count)),
    ),
    explanationCards(summary),
    findings(summary, "Regressions", summary.regressions, "regressed"),
    findings(summary, "Fixes", summary.fixes, "fixed"),
    summary.deltas.length > 0 && metricsCard(summary),
    labelCards(summary),
    h(
      "div",
      { class: "columns" },
      tradeoffCard(summary),
      card(
        "What differs",
        differences.length
          ? h("table", { class: "sides plain" }, sidesHead(summary), h("tbody", null, differences.map(difference)))
          : h("p", { class: "muted" }, "Nothing in the runs' metadata."),
      ),
    ),
  ];
}

function notCompared(summary, source) {
  const isBlocked = summary.status === "blocked";
  const run = summary.candidate ?? summary.baseline;
  const failing = findingsTable(summary.failing, "Why", (finding) => [keyText(finding.dataset_item_id), explanation({ ...finding, measure: null }, "fails")]);
  return [
    notice(isBlocked ? "bad" : "info", h("strong", null, summary.assessment), " ", summary.note),
    h("p", null, h("strong", null, "Next: "), summary.next_step, " ", source.isLive && link(runAddress(run.id), null, `Open ${run.name}`)),
    summary.failing.length > 0 && card("First failures", failing),
  ];
}

/** The API ends its next step with where to look, which here becomes a link to that view. */
function nextStep({ next_step: text, regressions, fixes, patterns }) {
  const finding = [...regressions, ...fixes].find((each) => text.endsWith(`: ${each.trace_url}`));
  const route = /: see \/(?:pairs|diff)(?:\?(status|sort)=(.*))?\.$/.exec(text);
  const ofPattern = /: see \/pairs\?where=\S*$/.exec(text);
  let step = text;
  if (finding) step = link({ tab: "summary", row: finding.dataset_item_id }, null, text.slice(0, -finding.trace_url.length - 2));
  else if (ofPattern) step = link(casesOf(patterns[0], { status: patterns[0].regressions ? "regressed" : null }), null, text.slice(0, ofPattern.index));
  else if (route) step = link({ ...UNFILTERED, tab: "items", [route[1] ?? "status"]: route[2] ?? "changed" }, null, text.slice(0, route.index));
  return h("div", { class: "muted" }, "Next: ", step);
}

function findings(summary, title, listed, status) {
  if (!listed.length) return null;
  const [total, more] = [summary.counts[status], statedList("more")];
  const shown = more.includes(status) ? listed : listed.slice(0, FIRST_FINDINGS);
  const row = (finding) => {
    const key = finding.dataset_item_id;
    const isOwnLink = [`/compare/${summary.baseline.id.split(".")[0]}`, "/case?"].every((part) => finding.trace_url.includes(part));
    const extras = [
      summary.attribution.judge.includes(key) && h("span", { class: "badge tone-warn", title: "Only the verdict changed, so the judge may be what moved." }, "same output"),
      finding.past && h("span", { class: `badge tone-${finding.past.state === "flaky" ? "warn" : "plain"}`, title: "In the runs before this one." }, finding.past.text),
      !isOwnLink && isWebUrl(finding.trace_url) && webLink(finding.trace_url, "trace ↗"),
    ];
    const opening = link({ tab: "summary", row: key }, { "data-row": key, "data-focus": `case ${key}` }, keyText(key));
    return [opening, explanation(finding, moveText(finding, summary.deltas), extras)];
  };
  return h(
    "section",
    { class: `card tone-${toneOf(status)}`, "aria-label": title },
    h("h2", null, h("span", { class: "toned" }, signOf(status)), `${title} `, h("span", { class: "muted" }, number(total))),
    findingsTable(shown, status === "fixed" ? "Now" : "Why", row),
    total > shown.length &&
      h(
        "div",
        { class: "row small" },
        shown.length < listed.length && link({ more: [...more, status] }, { class: "button" }, `Show ${listed.length - shown.length} more`),
        link({ ...UNFILTERED, tab: "items", status, sort: status === "regressed" ? "regressions" : null }, null, `All ${counted(total, "case")} side by side`),
      ),
  );
}

/** `cells(finding)` gives its name and its explanation. Inputs get a column unless the keys already spell them. */
function findingsTable(listed, lastHeading, cells) {
  const squeezed = (text) => text.replace(/\s+/g, "").slice(0, SAME_BEGINNING);
  const hasInputs = listed.some(({ input, dataset_item_id: key }) => input && squeezed(input) !== squeezed(key));
  const hasOutputs = listed.some((finding) => finding.output || finding.baseline_output);
  const outputs = ({ baseline_output: before, output }) =>
    before && before !== output ? [h("div", { class: "muted small" }, "was: ", before), h("div", null, output ?? "(none)")] : output;
  const row = (finding) => {
    const [name, explained] = cells(finding);
    return h("tr", null, h("th", { scope: "row" }, name), hasInputs && h("td", { class: "input" }, finding.input), hasOutputs && h("td", { class: "input" }, outputs(finding)), h("td", null, explained));
  };
  const isWordy = !hasInputs && listed.some((finding) => finding.dataset_item_id.length > SAME_BEGINNING);
  const headings = [["Case", { class: isWordy && "wordy" }], ...(hasInputs ? [["Input", { class: "input" }]] : []), ...(hasOutputs ? [["Output", { class: "input" }]] : []), lastHeading];
  return table(headings, listed.map(row), { class: "findings" });
}

/** The figures are those of `measure`, which need not be the assertion that failed. */
function explanation({ assertion, reason, measure }, move, extras = []) {
  const metric = measure !== "pass_rate" && measure;
  const moved = move && h("span", null, metric && [h("code", null, metric), ": "], move);
  const parts = [moved, assertion && !(moved && assertion === metric) && h("span", null, "on ", h("code", null, assertion)), ...extras].filter(Boolean);
  return [reason && h("div", null, reason), parts.length > 0 && h("div", { class: reason ? "row small muted" : "row" }, parts)];
}

function moveText({ measure, baseline, candidate }, deltas) {
  if (baseline === null || candidate === null) return null;
  if (measure === "pass_rate") {
    const words = [baseline, candidate].map((rate) => ["fail", "pass"][rate]);
    return words.every(Boolean) ? words.join(" → ") : `${percent(baseline)} → ${percent(candidate)} of trials pass`;
  }
  const metric = deltas.find((row) => row.metric === measure);
  const unit = metric?.unit ? ` ${metric.unit}` : "";
  const share = metric?.kind !== "quality" && baseline > 0 ? ` (${signed(candidate / baseline - 1, percent)})` : "";
  return `${numbersApart(baseline, candidate).join(" → ")}${unit}${share}`;
}
