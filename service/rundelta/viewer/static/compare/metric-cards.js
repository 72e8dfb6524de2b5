// How each metric moved, and what quality cost.

import { intervalChart, scatterChart } from "../shared/charts.js";
import { h } from "../shared/dom.js";
import { counted, number, percent, signed } from "../shared/format.js";
import { link } from "../shared/place.js";
import { breakable, runLabels } from "../shared/values.js";
import { NUMERIC, badge, card, table, toneOf } from "../shared/widgets.js";

const TRANSITIONS_LISTED = 6;
const NAME_IN_A_LEGEND = 24;
const CAVEATS = {
  few_changed: "too few changed",
  against_total: "the typical case went the other way",
  noise_floor: "within the noise floor",
  drift: "a whole run may drift this far",
  few_cases: "too few cases to be sure",
};
const MOVES = {
  quality: { up: ["better", "good"], down: ["worse", "bad"] },
  cost: { up: ["dearer", "bad"], down: ["cheaper", "good"] },
  latency: { up: ["slower", "bad"], down: ["faster", "good"] },
};

export function formatOf(metric) {
  return metric === "pass_rate" ? percent : (value) => number(value, 4);
}

export function metricsCard({ deltas, noise_floor: floors, pairing, reliability }) {
  const headings = ["Metric", ["Baseline", NUMERIC], ["Candidate", NUMERIC], ["Change", NUMERIC], "95% interval", "", "Signal"];
  const rows = deltas.map((row) => metricRow(row, pairing.paired, floors.find((floor) => floor.metric === row.metric)));
  const help = "Means over the cases scored in both runs. An interval that crosses the middle line is consistent with no change.";
  const doubt = deltas.some(isUnclearThoughApart) && " One that does not can still be unclear: the signal also allows for testing many metrics, for few changed cases and for the noise between runs.";
  const clusters = pairing.cluster && ` Cases that share ${pairing.cluster} belong together, and the tests allow for that.`;
  return [
    card("Metrics", table(headings, rows, { class: "metrics" }), h("p", { class: "muted small" }, help, doubt, clusters)),
    reliability?.length > 0 && trialsCard(reliability),
  ];
}

function trialsCard(reliability) {
  const cells = ({ k, cases, pass_at_k: any, pass_all_k: all }) => [number(k), number(cases), ...[any, all].map((both) => both.map(percent).join(" → "))];
  const rows = reliability.map((row) => h("tr", null, cells(row).map((cell) => h("td", NUMERIC, cell))));
  const headings = ["Trials, k", "Cases", "pass@k: any passes", "pass^k: all pass"].map((heading) => [heading, NUMERIC]);
  return card("Trials", table(headings, rows));
}

function inCurrency(currency, format) {
  return currency ? (value) => format(value).replace(/\d/, (digit) => `$${digit}`) : format;
}

function isUnclearThoughApart({ signal, test }) {
  const zero = test?.scale === "ratio" ? 1 : 0;
  return signal === "unclear" && Boolean(test?.interval) && (test.interval[0] > zero || test.interval[1] < zero);
}

function metricRow(row, paired, floor) {
  const { metric, baseline, candidate, delta, signal } = row;
  const format = inCurrency(row.currency, formatOf(metric));
  const difference = metric === "pass_rate" ? (value) => `${number(value * 100)} pts` : inCurrency(row.currency, number);
  const remarks = [
    row.direction === "lower" && row.kind === "quality" && "lower is better",
    row.pairs > 0 && row.pairs < paired && `on ${counted(row.pairs, "case")}`,
    row.lost > 0 && `${number(row.lost)} more only in the baseline`,
    floor && `${floor.source === "history" ? "usually moves" : "repeats differ"} by up to ${difference(floor.gap)}`,
  ].filter(Boolean);
  const label = delta === null ? breakable(metric) : link({ tab: "charts", metric }, null, breakable(metric));
  const unit = row.unit && h("span", { class: "muted small remark" }, ` ${row.unit}`);
  const percentiles = ["p50", "p95"].filter((rank) => row[rank] && row.pairs > 1);
  const below = (text) => percentiles.map((rank) => h("div", { class: "muted small remark stacked" }, text(row[rank], rank)));
  const inLine = percentiles.map((rank) => h("div", { class: "muted small remark in-line" }, `${rank} ${format(row[rank].baseline)} → ${format(row[rank].candidate)}`));
  const name = h("th", { scope: "row" }, label, unit, below((_, rank) => rank), inLine, remarks.length > 0 && h("div", { class: "muted small remark" }, remarks.join(" · ")));
  const verdict = h("td", null, signal && badge(signal, ["improved", "regressed"].includes(signal) && delta ? (delta > 0 ? "↑" : "↓") : undefined));
  if (delta === null) return h("tr", null, name, h("td", { colspan: 5, class: "muted" }, withoutMeans(row)), verdict);
  const share = metric !== "pass_rate" && row.percent !== null && delta !== 0 && h("span", { class: "muted small" }, ` ${signed(row.percent / 100, percent)}`);
  const change = (both) => (both.baseline ? signed(both.candidate / both.baseline - 1, percent) : signed(both.candidate, difference));
  return h(
    "tr",
    null,
    name,
    h("td", NUMERIC, format(baseline), below((both) => format(both.baseline))),
    h("td", NUMERIC, format(candidate), below((both) => format(both.candidate))),
    h("td", NUMERIC, h("strong", null, signed(delta, difference)), share, below(change)),
    interval(row, difference),
    verdict,
  );
}

function interval({ test, delta, signal, caveat }, difference) {
  const [low, high] = test?.interval ?? [];
  const isRatio = test?.scale === "ratio" && test.ratio !== null;
  const bound = isRatio ? (ratio) => signed(ratio - 1, percent) : (value) => signed(value, difference);
  const text = test?.interval ? `${bound(low)} to ${bound(high)}${isRatio ? " in a typical case" : ""}` : test ? "no interval" : "not tested";
  const drawing = { value: isRatio ? test.ratio : delta, zero: isRatio ? 1 : 0, low, high, tone: toneOf(signal), title: `95% interval: ${text}` };
  return [h("td", { class: "drawn" }, test?.interval && intervalChart(drawing)), h("td", { class: "muted small bounds" }, text, caveat && h("div", null, CAVEATS[caveat]))];
}

function withoutMeans({ transitions, overall, metric }) {
  if (transitions) {
    const moved = transitions.filter((each) => each.baseline !== each.candidate);
    const listed = moved.slice(0, TRANSITIONS_LISTED).map((each) => `${each.baseline} → ${each.candidate} (${number(each.count)})`);
    return moved.length ? listed.join(", ") + (moved.length > listed.length ? ", …" : "") : "No case changed category.";
  }
  const sides = ["baseline", "candidate"].filter((side) => overall[side].mean !== null);
  return sides.length === 1 ? `Only in the ${sides[0]}: ${formatOf(metric)(overall[sides[0]].mean)}` : "No case is scored in both runs.";
}

export function tradeoffCard({ tradeoff, deltas, baseline, candidate }) {
  if (!tradeoff) return null;
  const move = ([what, words]) => {
    const [word, tone] = words[tradeoff[what]] ?? [tradeoff[what], "plain"];
    return h("span", { class: `badge tone-${tone}` }, `${what}: ${word}`);
  };
  const ofKind = (kind) => deltas.filter((row) => row.kind === kind && row.delta !== null && row.direction !== "unknown");
  const spending = ofKind("cost").length ? ofKind("cost") : ofKind("latency");
  const [quality, spent] = [ofKind("quality")[0], spending.find((row) => /total/i.test(row.metric)) ?? spending[0]];
  const labels = runLabels([baseline, candidate], NAME_IN_A_LEGEND);
  const point = (side, place) => ({ name: `${side}: ${labels[place]}`, points: [{ x: spent[side], y: quality[side], label: side }] });
  const axes = quality && spent && { xLabel: `${spent.metric}, mean of a case`, yLabel: quality.metric, formatY: formatOf(quality.metric) };
  return card(
    "Cost against quality",
    h("p", null, tradeoff.reading),
    h("div", { class: "row" }, Object.entries(MOVES).filter(([what]) => tradeoff[what]).map(move)),
    axes && scatterChart({ title: "Cost against quality", series: ["baseline", "candidate"].map(point), ...axes, fromZero: true, xFromZero: true, labelled: true, height: 190 }),
  );
}
