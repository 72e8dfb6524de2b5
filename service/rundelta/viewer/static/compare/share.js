// Takes a comparison elsewhere: in a link, or as a file.

import { address } from "../shared/addresses.js";
import { get } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { counted, number } from "../shared/format.js";
import { link, stateWith } from "../shared/place.js";
import { region } from "../shared/region.js";
import { notice } from "../shared/widgets.js";
import { pack } from "./packing.js";

const LONGEST_LINK = 500_000;
const LONGEST_FOR_MESSAGES = 4000;
// As many as a snapshot holds. With more there is no need to fetch one to know that it is not whole.
const MOST_CASES = 10_000;
const EXPORT_WAIT = 60;
const FORMATS = { csv: "CSV", ndjson: "NDJSON", parquet: "Parquet", markdown: "Markdown" };

export function comparisonActions(source, summary) {
  if (summary.status !== "compared") return null;
  const swapped = JSON.stringify([summary.candidate.id, summary.baseline.id]);
  return [
    link({ experiments: swapped, only: null, page: null, loaded: null }, { class: "button", title: "Swap baseline and candidate" }, "Swap"),
    h("button", { class: "primary", "data-focus": "share", onclick: () => openDialog(source, summary) }, "Share"),
  ];
}

function openDialog(source, summary) {
  const settings = source.settings();
  const file = (format, attributes, label) =>
    h("a", { href: address(`${source.path}/export`, { ...settings, format, wait: EXPORT_WAIT }), ...attributes }, label);
  const cases = Object.values(summary.counts).reduce((total, count) => total + count);
  const content = region({
    load: async () => ({ url: cases > MOST_CASES ? null : await linkTo(source, settings) }),
    draw: ({ url }) => [
      url ? linkPart(url, cases) : notice("warn", `These runs are too large for a link, which holds up to ${number(LONGEST_LINK)} characters and ${number(MOST_CASES)} cases. Send the HTML file.`),
      h(
        "div",
        { class: "row" },
        file("html", { class: url ? "button" : "button primary" }, "Download as one HTML file"),
        h("span", { class: "muted small" }, "It opens offline. Also as ", Object.entries(FORMATS).map(([format, label], place) => [place > 0 && ", ", file(format, null, label)]), "."),
      ),
    ],
  });
  const close = () => dialog.close();
  const dialog = h(
    "dialog",
    { class: "share", "aria-label": "Share", onclose: () => dialog.remove(), onclick: (event) => event.target === dialog && close() },
    h("div", { class: "stack" }, h("div", { class: "heading" }, h("h2", null, "Share this comparison"), h("button", { onclick: close }, "Close")), content.element),
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
  content.show();
}

/** Null unless every case fits. */
async function linkTo(source, settings) {
  const snapshot = await get(`${source.path}/snapshot`, { ...settings, flat: true });
  if (snapshot.pairs.length < snapshot.total) return null;
  // The snapshot has the settings within it.
  const view = stateWith({ ...Object.fromEntries(["experiments", ...Object.keys(settings)].map((name) => [name, null])), snapshot: await pack(snapshot) });
  const url = `${address("")}#${view}`;
  return url.length <= LONGEST_LINK ? url : null;
}

function linkPart(url, cases) {
  const field = h("input", { type: "text", readonly: true, value: url, "aria-label": "Share link", onfocus: () => field.select() });
  async function copy({ currentTarget: button }) {
    // Over plain HTTP, other than on this machine, a page has no clipboard of its own.
    const isCopied = await (navigator.clipboard?.writeText(url) ?? Promise.reject()).then(
      () => true,
      () => (field.select(), document.execCommand("copy")),
    );
    button.textContent = isCopied ? "Copied" : "Copy it by hand";
  }
  const length = url.length > LONGEST_FOR_MESSAGES && " Chat and mail programs may cut a link this long; the file is safer there.";
  return [
    h("p", null, `This link carries the comparison and its ${counted(cases, "case")} after the #, which a browser never sends to a server. It opens on any rundelta: change the address before the #. Whoever has it can read the items.`),
    h("div", { class: "copy" }, field, h("button", { class: "primary", onclick: copy }, "Copy link")),
    h("p", { class: "muted small" }, `${number(url.length)} characters.`, length),
  ];
}
