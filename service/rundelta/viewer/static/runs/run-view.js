// What a run's view file asks to see, with the URL's choices over it. An entry that cannot be used is skipped and reported.

import { valuesOf } from "../shared/fields.js";
import { asText } from "../shared/format.js";
import { stated, statedList } from "../shared/place.js";

export const CHART_TYPES = ["line", "bar", "scatter"];

export function wantsChart({ view, chart, x, compare }) {
  return view === "visualize" || (view === undefined && compare === undefined && (chart !== undefined || x !== undefined));
}

export function viewOf(run) {
  const { view } = run;
  const remarks = [];
  const known = run.fields.map((field) => field.name);
  const within = (entry) => (name) => {
    const found = known.filter((field) => field === name || field.startsWith(`${asText(name)}.`));
    if (!found.length && run.items) remarks.push(`${entry} names "${asText(name)}", which no item has. It is skipped.`);
    return found;
  };
  const members = (entry) => {
    const value = view[entry] ?? {};
    if (typeof value === "object" && !Array.isArray(value)) return Object.entries(value);
    remarks.push(`${entry} is not an object of fields. It is skipped.`);
    return [];
  };
  const props = (statedList("props").length ? statedList("props") : [view.props ?? []].flat()).flatMap(within("props"));
  const filters = stated("filters") === "none" ? [] : members("filters").filter(([name]) => within("filters")(name).length);
  const x = stated("x") === "-" ? undefined : [stated("x") ?? view.x ?? []].flat().flatMap(within("x"))[0];
  return {
    props: [...new Set(props)],
    filters: filters.map(([name, value]) => [name, asText(value)]),
    x,
    chart: stated("chart") ?? view.chart,
    // Choosing a type in the page beats the file's choice for each field too.
    series: members("series").map(([name, entry]) => [name, { ...entry, ...(stated("chart") && { chart: undefined }) }]),
    remarks,
  };
}

/** Each matching item's position and its values. Values are compared as text. */
export function matching(items, filters) {
  const rows = items.map((item, position) => ({ position, values: valuesOf(item) }));
  return rows.filter(({ values }) => filters.every(([name, text]) => asText(values.get(name)) === text));
}
