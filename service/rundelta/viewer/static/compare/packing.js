// A snapshot as text for a link: JSON, then gzip, then base64url.

import { parseJson, toJson } from "../shared/json.js";
import { Problem } from "../shared/region.js";

// A short link can unpack to a thousand times its size.
const LARGEST_UNPACKED = 64 * 1024 * 1024;
const CHARACTERS_AT_ONCE = 0x2000;

export async function pack(snapshot) {
  const packed = new Blob([toJson(snapshot)]).stream().pipeThrough(new CompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(packed).arrayBuffer());
  let binary = "";
  for (let start = 0; start < bytes.length; start += CHARACTERS_AT_ONCE) {
    binary += String.fromCharCode(...bytes.subarray(start, start + CHARACTERS_AT_ONCE));
  }
  return btoa(binary).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

export async function unpack(text) {
  let snapshot;
  try {
    const bytes = Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (letter) => letter.charCodeAt(0));
    const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")).pipeThrough(bounded());
    snapshot = parseJson(await new Response(unpacked).text());
  } catch {
    throw new Problem("bad_link", "This link is damaged, or was cut short on its way.", "Ask for it again, or for the HTML file.");
  }
  if (snapshot?.v !== 1 || !snapshot.summary || !snapshot.roles || !Array.isArray(snapshot.pairs)) {
    throw new Problem("bad_link", "This link holds nothing that this rundelta can read.", "Open it on a newer one, or ask for the HTML file.");
  }
  return snapshot;
}

function bounded() {
  let size = 0;
  return new TransformStream({
    transform(piece, stream) {
      if ((size += piece.length) > LARGEST_UNPACKED) throw new RangeError();
      stream.enqueue(piece);
    },
  });
}
