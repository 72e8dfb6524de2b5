// What a run's file has held, each beside the one before it.

import { compareAddress, runAddress } from "../shared/addresses.js";
import { h } from "../shared/dom.js";
import { dateTime, number, percent } from "../shared/format.js";
import { link } from "../shared/place.js";
import { NUMERIC, moreButton, table } from "../shared/widgets.js";

export function versionsTable(run, { rows, next }, step) {
  const row = (each, place) => {
    const label = each.version === null ? "unfinished" : `@${each.version}`;
    const remarks = [each.current && "current", each.crashed && "crashed", each.state !== "ready" && each.state, each.held && "pinned or noted", !each.kept && "not kept"];
    const before = rows[place + 1];
    return h(
      "tr",
      null,
      h("th", { scope: "row" }, each.id === run.id ? h("strong", { "aria-current": "page" }, label) : link(runAddress(each.id, { tab: "versions" }), null, label)),
      h("td", null, dateTime(each.modified)),
      h("td", NUMERIC, number(each.items)),
      h("td", NUMERIC, each.pass_rate !== null && percent(each.pass_rate)),
      h("td", { class: "muted" }, remarks.filter(Boolean).join(" · ")),
      h("td", null, before && link(compareAddress(run.suite.id, [before.id, each.id]), null, `Compare with @${before.version}`)),
    );
  };
  return [
    h("section", { class: "card" }, table(["Version", "Written", ["Items", NUMERIC], ["Pass", NUMERIC], "State", "Change"], rows.map(row), { "aria-label": "Versions" })),
    Boolean(next) && h("div", { class: "row" }, moreButton(rows.length + step)),
    rows.length === 1 && h("p", { class: "muted small" }, "When this file is replaced, what it held is listed here."),
  ];
}
