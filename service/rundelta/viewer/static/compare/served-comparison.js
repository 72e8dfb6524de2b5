// A comparison that the daemon answers for. saved-comparison.js answers the same questions from a snapshot.

import { get, pager, send } from "../shared/api.js";
import { Fields } from "../shared/fields.js";
import { toJson } from "../shared/json.js";
import { restate, statedList } from "../shared/place.js";

const SETTINGS = ["key", "pass", "primary", "ignore", "threshold", "pass_threshold", "cluster", "where"];
// Long enough for a small file that was just written, and too short to feel.
const BRIEF_WAIT = 0.25;
const TREND_RUNS = 200;

export class ServedComparison {
  isLive = true;
  #pagers = { pairs: pager("pairs"), diff: pager("diff") };
  #fields = {};

  /** `names` is the baseline and the candidate, or the candidate alone. */
  constructor(names) {
    this.names = names;
  }

  get path() {
    return `compare/${(this.names.length > 1 ? this.names : ["auto", ...this.names]).map(encodeURIComponent).join("/")}`;
  }

  settings() {
    return Object.fromEntries(SETTINGS.map((name) => [name, statedList(name)]).filter(([, values]) => values.length));
  }

  summary(settings) {
    return get(this.path, { ...settings, wait: BRIEF_WAIT });
  }

  /** Turns names such as "newest" into ids, so that a new run never replaces what is open. */
  pin({ baseline, candidate, complete }) {
    const isBaselineSure = baseline && candidate && (complete || this.names.length > 1);
    const ids = isBaselineSure ? [baseline.id, candidate.id] : [...this.names.slice(0, -1), (candidate ?? baseline).id];
    if (ids.join() !== this.names.join()) restate({ experiments: JSON.stringify((this.names = ids)) });
  }

  fields({ baseline, candidate }) {
    const version = toJson([this.settings(), ...[baseline, candidate].map((run) => [run.modified, run.items, run.state, run.view])]);
    if (this.#fields.version !== version) {
      const found = get(`${this.path}/fields`, { ...this.settings(), wait: 0 });
      found.catch(() => (this.#fields = {}));
      this.#fields = { version, found: found.then(({ fields }) => new Fields(fields)) };
    }
    return this.#fields.found;
  }

  /** `route` is "pairs" or "diff". */
  rows(route, query, count, afresh) {
    return this.#pagers[route](`${this.path}/${route}`, { ...query, flat: true }, count, afresh);
  }

  changedFields(query) {
    return get(`${this.path}/diff`, { ...query, limit: 1, wait: 0 });
  }

  /** `trials` has one for each run, from 0. For null, the daemon chooses. */
  async wholeCase(key, { key: pairBy, ...settings }, trials = []) {
    const asked = { ...settings, key, pair_by: pairBy, flat: true, wait: 0 };
    try {
      return await get(`${this.path}/case`, { ...asked, baseline_trial: trials[0], candidate_trial: trials[1] });
    } catch (error) {
      // A link may name a trial that the run no longer has.
      if (error.code !== "bad_parameter") throw error;
      return get(`${this.path}/case`, asked);
    }
  }

  addNote(note) {
    return send("POST", "notes", {}, { ...note, pair_by: this.settings().key?.flatMap((each) => each.split(",")) });
  }

  deleteNote(id) {
    return send("DELETE", "notes", { id });
  }

  values(metric, settings) {
    return get(`${this.path}/values`, { ...settings, metric, wait: 0 });
  }

  trend(summary) {
    return suiteTrend(summary.suite.id);
  }
}

/** A suite's newest runs, oldest first. */
export async function suiteTrend(suite) {
  const page = (offset) => get(`suites/${encodeURIComponent(suite)}/trend`, { offset, limit: TREND_RUNS, wait: 0 });
  const first = await page(0);
  return first.next ? page(first.total - TREND_RUNS) : first;
}
