// What the API took each field for. Items come from it flat, as their fields' values.

const ORDER = ["key", "input", "expected", "output", "verdict", "status", "metric", "unit", "reason", "error", "judge_error", "skip", "steps"];

export class Fields {
  /** Each has a `name`, a `role`, and `brief` if it is one of the few that say what a case is. */
  constructor(fields) {
    this.roles = new Map(fields.map(({ name, role }) => [name, role]));
    this.names = [...this.roles.keys()];
    this.brief = this.inReadingOrder(fields.filter((field) => field.brief).map((field) => field.name));
  }

  toJSON() {
    return [[...this.roles], this.brief];
  }

  /** The question, then the answer, then what was made of it, then the rest. */
  inReadingOrder(names) {
    const rank = (name) => (ORDER.indexOf(this.roles.get(name)) + ORDER.length + 1) % (ORDER.length + 1);
    return [...new Set(names)].toSorted((one, other) => rank(one) - rank(other));
  }
}

export function valuesOf(item) {
  return new Map(Object.entries(item ?? {}));
}

export function isBlank(value) {
  return value === undefined || value === null || value === "";
}
