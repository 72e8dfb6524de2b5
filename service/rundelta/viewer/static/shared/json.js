// JSON that keeps every digit: an integer past 2^53 is read as a BigInt, and written back as it came.

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
// Wide integers pass through the built-in parser as strings with this in front. No run can know it.
const MARK = `integer-${crypto.getRandomValues(new Uint32Array(4)).join("")}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");

export function parseJson(text) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  const marked = text.replace(STRING_OR_NUMBER, (token) => (isWide(token) ? `"${MARK}${token}"` : token));
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

export function toJson(value, indent) {
  const marked = JSON.stringify(value, (_, each) => (typeof each === "bigint" ? MARK + each : each), indent);
  return marked?.replace(MARKED, "$1");
}

/** The data that an offline page carries. */
export function embeddedData() {
  return parseJson(document.getElementById("data").textContent);
}

function isWide(token) {
  return /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token));
}
