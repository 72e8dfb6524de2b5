// An item's values under the dotted names that the API gives its fields.

const ORDER = ["key", "input", "expected", "output", "verdict", "status", "metric", "unit", "reason", "error", "skip"];
// How many fields of each role say what a case is, in a list of many.
const TELLING = { input: 1, output: 1, verdict: 1, metric: 2, unit: 1, reason: 1, error: 1 };
const FEWEST_TELLING = 3;
// A harness may count a whole record as the input. This is the part of it that a person asked.
const ASKED = /(^|[._])(question|query|prompt|input|instruction|text)$/i;

export class Fields {
  /** `roles` is [name, role] for each field. */
  constructor(roles) {
    this.roles = new Map(roles);
    this.names = [...this.roles.keys()];
    this.parents = new Set(this.names.flatMap((name) => [...name.matchAll(/\./g)].map((dot) => name.slice(0, dot.index))));
  }

  toJSON() {
    return [...this.roles];
  }

  /** A Map of each field's value. */
  of(item) {
    const values = new Map();
    const visit = (path, value) => {
      const members = this.parents.has(path) ? this.membersOf(path, value) : [];
      if (!members.length) values.set(path, value);
      for (const [name, member] of members) visit(`${path}.${name}`, member);
    };
    for (const [name, value] of Object.entries(item ?? {})) visit(name, value);
    return values;
  }

  /** A list of { name, value } scores is one field a name. */
  membersOf(path, value) {
    if (!Array.isArray(value)) return value !== null && typeof value === "object" ? Object.entries(value) : [];
    const names = new Set(value.map((each) => each?.name));
    if (names.size < value.length || ![...names].every((name) => this.roles.has(`${path}.${name}`))) return [];
    return value.flatMap(({ name, ...rest }) => {
      const held = "value" in rest ? "value" : "score";
      return Object.entries(rest).map(([key, each]) => [key === held ? name : `${name}.${key}`, each]);
    });
  }

  /** The question, then the answer, then what was made of it, then the rest. */
  inReadingOrder(names) {
    const rank = (name) => (ORDER.indexOf(this.roles.get(name)) + ORDER.length + 1) % (ORDER.length + 1);
    return [...new Set(names)].toSorted((one, other) => rank(one) - rank(other));
  }

  /** The few fields to show of every case. */
  telling(without = []) {
    const withRole = (role) => {
      const names = this.names.filter((name) => this.roles.get(name) === role && !without.includes(name));
      return role === "input" ? names.toSorted((one, other) => ASKED.test(other) - ASKED.test(one)) : names;
    };
    const names = Object.entries(TELLING).flatMap(([role, count]) => withRole(role).slice(0, count));
    return names.concat(withRole("other").slice(0, Math.max(0, FEWEST_TELLING - names.length)));
  }
}

export function isBlank(value) {
  return value === undefined || value === null || value === "";
}
