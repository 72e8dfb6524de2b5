// What only works while a daemon serves the report: the way back to the viewer, and another grouping.

import { h } from "../shared/dom.js";

const AUTO = "auto";

/** A saved copy has the same bytes as the served page, so only its address tells them apart. */
export function daemonControls(matrix) {
  if (!location.protocol.startsWith("http") || !/\/matrix\/report\/?$/.test(location.pathname)) return null;
  const viewer = location.pathname.replace(/matrix\/report\/?$/, "");
  const back = h("a", { href: location.origin + viewer }, "← All runs");
  return h("div", { class: "row controls" }, back, groupBy(matrix));
}

function groupBy({ varies, groups }) {
  const parameters = new URLSearchParams(location.search);
  const asked = parameters.get("group_by") ?? AUTO;
  const withModel = varies.length > 2 && varies[0] === "model" ? varies.slice(1).map((field) => `model,${field}`) : [];
  const folders = new Set(groups.flatMap((group) => group.members.map((run) => run.path.replace(/[^/]*$/, ""))));
  const choices = new Set([AUTO, "model", ...varies, ...withModel, ...(folders.size > 1 ? ["suite", "folder"] : []), "run", asked]);
  const option = (value) => h("option", { value, selected: value === asked }, value === AUTO ? "what varies" : value.replaceAll(",", ", "));
  const onchange = ({ target }) => {
    if (target.value === AUTO) parameters.delete("group_by");
    else parameters.set("group_by", target.value);
    location.assign(`?${parameters}`);
  };
  const select = h("select", { onchange }, [...choices].map(option));
  // Going back would otherwise show this page with the choice that led away from it.
  addEventListener("pageshow", () => (select.value = asked));
  return h("label", null, "Group by", select);
}
