// Shows an anova.json, old or new. Any field may be absent or of another type, and nothing is recomputed.

import { h } from "../shared/dom.js";
import { asText, counted, NONE, number, signed } from "../shared/format.js";
import { dollars, fold, grid, own, pValue, remark, section } from "./parts.js";

const CORRECTIONS = { holm: "Holm's correction", bh: "the Benjamini–Hochberg correction", none: "no correction" };
const ESTIMATES = {
  paired: "Estimates are means of each case's difference.",
  marginal: "Estimates are averaged over the other factors.",
  "reference-cell": "Estimates hold only at the other factors' reference levels, since the model has interactions.",
};

export function anovaSection({ anova: file, groups }) {
  const anova = object(file.anova);
  const terms = termsOf(anova);
  const runs = new Set(groups.flatMap((group) => group.runs)).size;
  const coverage = isNumber(file.n_runs) && file.n_runs !== runs && ` It covers ${counted(file.n_runs, "run")}, and this report ${runs}.`;
  return section(
    "Statistical Significance (ANOVA)",
    h("p", null, h("strong", null, verdict(anova, terms)), " ", sentences(method(anova), anova.note)),
    terms.length > 0 && termTable(anova, terms),
    list(anova.excluded_terms).length > 0 && remark(`Terms left out: ${anova.excluded_terms.map(named).join("; ")}.`),
    design(object(file.design), file),
    entries(file.contrasts).map(([factor, block]) => contrasts(factor, object(block))),
    file.per_judge && screening(object(file.per_judge)),
    conditions(file),
    remark("From anova.json, as its harness wrote it. It tests one composite score a case, so it may differ from the tests above.", coverage),
  );
}

/** One factor has plain values, and several have a map of each. */
function termsOf(anova) {
  if (isObject(anova.p_values)) {
    const names = new Set([anova.p_values, anova.p_adjusted, anova.significant].flatMap((each) => Object.keys(object(each))));
    const at = (map, name) => own(object(map), name);
    return [...names].map((name) => ({ name, p: at(anova.p_values, name), adjusted: at(anova.p_adjusted, name), significant: at(anova.significant, name) }));
  }
  if (!("p_value" in anova)) return [];
  return [{ name: text(anova.factor) || "condition", p: anova.p_value, adjusted: anova.p_adjusted, significant: anova.significant }];
}

function verdict(anova, terms) {
  const level = isNumber(anova.alpha) ? ` at α = ${anova.alpha}` : "";
  if (terms.some((term) => term.significant === true)) return `Significant${level}.`;
  return terms.some((term) => isNumber(term.p)) ? `Not significant${level}.` : "Not tested.";
}

function method(anova) {
  const statistic = isNumber(anova.f_statistic) && `F = ${number(anova.f_statistic, 4)}`;
  return [text(anova.method), statistic, correction(anova)].filter(Boolean).join(", ");
}

function correction({ correction: name, family_size: size }) {
  if (!name) return "";
  return `with ${own(CORRECTIONS, text(name)) ?? text(name)}${isNumber(size) && name !== "none" ? ` over ${counted(size, "test")}` : ""}`;
}

function termTable(anova, terms) {
  const isNew = Boolean(anova.correction);
  const row = ({ name, p, adjusted, significant }) => [name, result(p, significant), pValue(p), ...(isNew ? [pValue(adjusted)] : [])];
  return grid(["Term", "Result", ...(isNew ? ["Raw p", "Adjusted p"] : ["p"])], terms.map(row), 2);
}

function result(p, significant, reason) {
  if (significant === true) return h("strong", { class: "toned tone-info" }, "Significant");
  return isNumber(p) ? "Not significant" : `Not tested${reason ? `: ${text(reason)}` : ""}`;
}

function design({ factors, n_cases: cases, replications, excluded_cases: stated }, file) {
  const excluded = list(stated).length ? stated : list(file.excluded_cases);
  const facts = [
    isNumber(cases) && counted(cases, "case"),
    isNumber(replications) && counted(replications, "replication"),
    ...entries(factors).map(([name, levels]) => `${name} has ${counted(list(levels).length, "level")}`),
  ].filter(Boolean);
  const leftOut = excluded.length > 0 && ` Left out, since some condition lacks them: ${excluded.map(named).join(", ")}.`;
  return (facts.length > 0 || leftOut) && h("p", null, facts.length > 0 && `Design: ${facts.join("; ")}.`, leftOut);
}

function contrasts(factor, block) {
  const row = (pair) => [
    `${text(pair.a)} vs ${text(pair.b)}`,
    result(pair.p_raw, pair.significant, pair.reason),
    isNumber(pair.estimate) ? signed(pair.estimate) : NONE,
    figure(pair.se),
    pValue(pair.p_raw),
    pValue(pair.p_adjusted),
  ];
  const pairs = list(block.pairs).map(object);
  const omnibus = isNumber(block.omnibus_p_adjusted) && `Adjusted p of the factor as a whole: ${pValue(block.omnibus_p_adjusted)}`;
  const family = block.correction && `Tested ${correction(block)}${block.family ? ` (${text(block.family)})` : ""}`;
  const content = () => [
    pairs.length > 0 && grid(["Levels", "Result", "First minus second", "SE", "Raw p", "Adjusted p"], pairs.map(row), 2),
    remark(sentences(family, omnibus, block.note ?? own(ESTIMATES, text(block.contrast_type)), block.reason)),
  ];
  return fold(`Pairwise contrasts: ${factor}`, content, true);
}

function screening(block) {
  const rows = entries(block.judges).flatMap(([judge, each]) =>
    entries(object(each).terms).map(([name, found]) => {
      const term = object(found);
      return [judge, name, result(term.p_raw, term.significant), figure(each.n_cases), pValue(term.p_raw), pValue(term.p_adjusted)];
    }),
  );
  const excluded = list(block.excluded).map((each) => `Left out: ${named(each)}`);
  const content = () => [
    rows.length > 0 && grid(["Judge", "Term", "Result", "Cases", "Raw p", "Adjusted p"], rows, 3),
    remark(sentences(`A screening for where to look${block.correction ? `, ${correction(block)}` : ""}`, ...excluded)),
  ];
  return fold("Per-judge effects (screening)", content, true);
}

/** The file's frontier holds every condition if one lacks a cost, and then says nothing. */
function conditions(file) {
  const frontier = list(file.pareto_frontier).map(object);
  const every = list(file.condition_summaries).length ? file.condition_summaries.map(object) : frontier;
  const hasFrontier = frontier.length > 0 && every.every((each) => isNumber(each.cost));
  const name = (each) => Object.values(object(each.levels)).map(text).join(" / ") || text(each.model ?? each.condition_id);
  const row = (each) => [
    name(each),
    ...[each.mean, each.std, each.n].map(figure),
    isNumber(each.cost) ? dollars(each.cost) : NONE,
    ...(hasFrontier ? [frontier.some((other) => name(other) === name(each)) ? "yes" : "no"] : []),
  ];
  const headings = ["Condition", "Composite", "SD", "Scores", "Cost", ...(hasFrontier ? ["On the frontier"] : [])];
  return every.length > 0 && fold("Composite score and cost of each condition", () => grid(headings, every.map(row)));
}

function named(each) {
  const name = isObject(each) && (each.judge ?? each.term ?? each.case_id);
  return name ? `${text(name)}${each.reason ? ` (${text(each.reason).replace(/\.$/, "")})` : ""}` : text(each);
}

function sentences(...parts) {
  return parts.filter(Boolean).map((part) => text(part).replace(/([^.])$/, "$1.")).join(" ");
}

function figure(value) {
  return isNumber(value) ? number(value) : NONE;
}

function text(value) {
  return value === null || value === undefined ? "" : asText(value);
}

function isNumber(value) {
  return typeof value === "number";
}

function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function object(value) {
  return isObject(value) ? value : {};
}

function entries(value) {
  return Object.entries(object(value));
}

function list(value) {
  return Array.isArray(value) ? value : [];
}
