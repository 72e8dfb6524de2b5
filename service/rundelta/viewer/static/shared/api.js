// Asks the daemon's public API.

import { address } from "./addresses.js";
import { parseJson } from "./json.js";
import { Problem } from "./region.js";

const LARGEST_PAGE = 1000;

export function get(path, parameters) {
  return ask(path, parameters);
}

/** The daemon takes a write only from a page that names its origin, which the page's own referrer policy may hide. */
export function send(method, path, parameters, body) {
  const headers = body && { "Content-Type": "application/json" };
  return ask(path, parameters, { method, headers, body: body && JSON.stringify(body), referrerPolicy: "strict-origin" });
}

async function ask(path, parameters, request = {}) {
  let reply, text;
  try {
    reply = await fetch(address(path, parameters), { ...request, headers: { Accept: "application/json", ...request.headers } });
    text = await reply.text();
  } catch {
    throw new Problem("unreachable", "The daemon does not answer.", "Check that it is running.");
  }
  if (reply.ok) return parseJson(text);
  if (reply.status === 401) throw new Problem("unauthorized", "You are signed out.", "Load the page again to sign in.");
  if (!reply.headers.get("Content-Type")?.includes("problem+json")) {
    throw new Problem("unreachable", `The server answered with status ${reply.status}.`, "Check that the daemon is running.");
  }
  const { code, detail, next_step: nextStep } = parseJson(text);
  throw new Problem(code, detail, nextStep);
}

/**
 * Gives a function that reads the first `count` rows of a paged route into `rows`. Asked for more of the same, it goes on
 * from its cursor, so that the rows already shown stay as they are.
 */
export function pager(name) {
  let last = null;
  return async function read(path, query, count, afresh) {
    const asked = JSON.stringify([path, query]);
    const limit = (held) => Math.min(count - held, LARGEST_PAGE);
    let found = !afresh && last?.asked === asked && last.rows.length <= count ? last : null;
    try {
      while (!found || (found.next && found.rows.length < count)) {
        const held = found?.rows ?? [];
        const where = found ? { cursor: new URL(found.next, location.href).searchParams.get("cursor") } : query;
        const page = await get(path, { ...where, limit: limit(held.length), wait: 0 });
        found = { ...page, [name]: null, asked, rows: held.concat(page[name]) };
      }
    } catch (error) {
      if (error.code === "stale_cursor" && !afresh) return read(path, query, count, true);
      throw error;
    }
    return (last = found);
  };
}
