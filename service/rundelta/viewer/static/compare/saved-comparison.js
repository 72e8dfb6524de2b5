// A comparison in a snapshot. It filters and sorts as the daemon would, among the pairs that it holds.

import { Fields, valuesOf } from "../shared/fields.js";
import { asText, counted } from "../shared/format.js";
import { toJson } from "../shared/json.js";
import { Problem } from "../shared/region.js";

export class SavedComparison {
  isLive = false;
  #snapshot;
  #fields;

  constructor(snapshot) {
    this.#snapshot = snapshot.flat ? snapshot : flattened(snapshot);
    this.#fields = new Fields(Object.entries(snapshot.roles).map(([name, role]) => ({ name, role, brief: this.#snapshot.brief.includes(name) })));
    this.held = snapshot.pairs.length;
    this.total = snapshot.total;
  }

  settings() {
    return this.#snapshot.settings;
  }

  summary() {
    return this.#snapshot.summary;
  }

  fields() {
    return this.#fields;
  }

  rows(route, query, count) {
    const { offset = 0, status = [] } = query;
    const isListed = (pair) => pair.changes.length || (status.length && !(pair.baseline && pair.candidate));
    const pairs = this.#matching(query).filter((pair) => route === "pairs" || isListed(pair));
    const rows = this.#sorted(pairs, query.sort ?? "position").slice(offset, offset + count);
    return { rows, total: pairs.length, next: offset + count < pairs.length };
  }

  changedFields(query) {
    const counts = new Map();
    for (const { field } of this.#matching(query).flatMap((pair) => pair.changes)) counts.set(field, (counts.get(field) ?? 0) + 1);
    return { fields: Object.fromEntries(counts), ignored: this.#snapshot.ignored ?? [] };
  }

  wholeCase(key) {
    const pair = this.#snapshot.pairs.find((each) => each.key === key);
    if (!pair) {
      const detail = `This snapshot of ${counted(this.held, "case")} does not hold "${key}".`;
      throw new Problem("case_not_found", detail, "Open it on the daemon that has the runs.");
    }
    return { ...pair, items: trialsOf(pair), notes: [] };
  }

  values(metric) {
    const column = this.#snapshot.metrics.indexOf(metric);
    const values = this.#snapshot.pairs
      .filter((pair) => pair.values[column]?.every(Number.isFinite))
      .map(({ key, status, values: { [column]: [baseline, candidate] } }) => ({ key, status, baseline, candidate }));
    return { metric, values, total: this.summary().deltas.find((row) => row.metric === metric).pairs };
  }

  trend({ trend }) {
    return { trend, total: trend.length };
  }

  /** Every pair that it holds meets its own `where`. Of further conditions, it knows those of its patterns and groups. */
  #meeting(where) {
    const { pairs, groups = [], settings } = this.#snapshot;
    if (where.every((each) => settings.where?.includes(each))) return pairs;
    const group = groups.find((each) => toJson([...new Set(each.where)]) === toJson(where));
    if (!group) throw new Problem("bad_parameter", "A snapshot can filter only by its own patterns and failure groups.", "Choose one in the summary.");
    return group.pairs.map((place) => pairs[place]);
  }

  #matching({ status = [], fields = [], where = [], q }) {
    const needle = q?.toLowerCase();
    return this.#meeting(where)
      .map((pair) => (fields.length ? this.#lookingOnlyAt(fields, pair) : pair))
      .filter((pair) => (!status.length || status.includes(pair.status)) && (!needle || holds(trialsOf(pair), needle)));
  }

  #lookingOnlyAt(fields, pair) {
    const isChosen = (field) => fields.some((name) => field === name || field.startsWith(`${name}.`));
    const changes = pair.changes.filter(({ field }) => isChosen(field));
    // The snapshot lists no changes in ignored fields, but has the items to find them in.
    const unlisted = (this.#snapshot.ignored ?? []).filter((name) => isChosen(name) && !changes.some(({ field }) => field === name));
    if (unlisted.length && pair.baseline && pair.candidate) {
      const { baseline, candidate } = trialsOf(pair);
      const sides = [baseline, candidate].map((items) => items.map(valuesOf));
      changes.push(...unlisted.flatMap((field) => changeIn(field, sides) ?? []));
    }
    const isAboutFields = ["changed", "unchanged"].includes(pair.status);
    return { ...pair, changes, status: !isAboutFields ? pair.status : changes.length ? "changed" : "unchanged" };
  }

  /** Ties stay in file order, and pairs with nothing to sort by come last either way. */
  #sorted(pairs, sort) {
    const [name, sign] = sort.startsWith("-") ? [sort.slice(1), -1] : [sort, 1];
    if (name === "position" || (name === "key" && this.summary().pairing.by === "position")) return sign > 0 ? pairs : pairs.toReversed();
    if (name === "key") return pairs.toSorted((one, other) => sign * (one.key < other.key ? -1 : 1));
    if (name === "regressions") return pairs.toSorted((one, other) => sign * (other.severity - one.severity));
    const column = this.#snapshot.metrics.findIndex((metric) => name === `delta:${metric}`);
    if (column < 0) throw new Problem("bad_parameter", `"${sort}" is not a sort order.`, "Choose another.");
    const delta = ({ values: { [column]: [before, after] } }) =>
      before === null || after === null ? Number.MAX_VALUE : sign * (after - before);
    return pairs.toSorted((one, other) => delta(one) - delta(other));
  }
}

function trialsOf({ items, baseline, candidate }) {
  return items ?? { baseline: baseline ? [baseline] : [], candidate: candidate ? [candidate] : [] };
}

/** `sides` has each trial's values, for each run. Null if they hold the same values, in whatever order. */
function changeIn(field, sides) {
  const values = sides.map((trials) => trials.map((trial) => trial.get(field) ?? null));
  const distinct = values.map((side) => [...new Set(side.map((value) => asText(value)))].sort());
  if (toJson(distinct[0]) === toJson(distinct[1])) return null;
  const [baseline, candidate] = values.map((side, place) => (distinct[place].length === 1 ? side[0] : side));
  return { field, baseline, candidate, delta: [baseline, candidate].every(Number.isFinite) ? candidate - baseline : null };
}

function holds(value, needle) {
  if (value === null) return false;
  return typeof value === "object" ? Object.values(value).some((each) => holds(each, needle)) : asText(value).toLowerCase().includes(needle);
}

/** A link from release 0.1.0 holds its items as their files did. */
function flattened(snapshot) {
  const isObject = (value) => value?.constructor === Object;
  const members = (item, prefix = "") =>
    Object.entries(item).flatMap(([name, value]) => (isObject(value) && !Object.hasOwn(snapshot.roles, prefix + name) ? members(value, `${prefix}${name}.`) : [[prefix + name, value]]));
  const flat = (item) => item && Object.fromEntries(members(item));
  const bothSides = (sides, each) => sides && { ...sides, baseline: each(sides.baseline), candidate: each(sides.candidate) };
  const pairs = snapshot.pairs.map((pair) => ({ ...bothSides(pair, flat), items: bothSides(pair.items, (items) => items.map(flat)) }));
  const brief = ["input", "output", "verdict", "metric", "reason"].map((role) => Object.keys(snapshot.roles).find((name) => snapshot.roles[name] === role));
  return { brief, ...snapshot, pairs };
}
