// Addresses on this daemon. They start from where this file was served, so that they hold below a proxy's prefix.

import { withChanges } from "./place.js";

export function address(path, parameters = {}) {
  const url = new URL(`../../${path}`, import.meta.url);
  url.search = withChanges("", parameters);
  return url.href;
}

export function runAddress(id, more) {
  return address("", { run: id, ...more });
}

export function suiteAddress(id) {
  return address("", { trend: id });
}

/** With one id, the run is compared with its baseline. */
export function compareAddress(suiteId, ids, more) {
  return address(`default/experiments/${encodeURIComponent(suiteId)}/compare`, { experiments: JSON.stringify(ids), ...more });
}
