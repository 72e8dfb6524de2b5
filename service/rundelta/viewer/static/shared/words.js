// Marks the words that differ between two texts. A snapshot has no daemon to ask, so the viewer finds them itself.

import { h } from "./dom.js";

// Punctuation parts words, so that JSON and code diff finely, as do scripts that are written without spaces.
const TOKEN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{M}\p{N}_]+(?:[.'’][\p{L}\p{N}]+)*|\s+|[^\p{L}\p{N}\s\x00-\x7f]+|./gsu;
const HAS_A_WORD = /[\p{L}\p{N}]/u;
// The search takes time and memory by the product of the lengths. Past this, the changed middle is marked whole.
const LARGEST_PRODUCT = 25_000_000;

/** Both texts as nodes: the first with <del>, the second with <ins>. Texts that share no word are left unmarked. */
export function markedWords(before, after) {
  const words = [before, after].map((text) => text.match(TOKEN) ?? []);
  const shared = sharedWords(...words);
  if (!words[0].some((word, place) => shared[0][place] && HAS_A_WORD.test(word))) return [before, after];
  return shared.map((each, side) => marked(words[side], each, side ? "ins" : "del"));
}

/** For each text, which of its words belong to the longest sequence that both have. */
function sharedWords(old, now) {
  const shortest = Math.min(old.length, now.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === now[head]) head++;
  while (head + tail < shortest && old.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const shared = [old, now].map((words) => words.map((_, place) => place < head || place >= words.length - tail));
  const [left, right] = [old, now].map((words) =>
    [...words.keys()].filter((place) => place >= head && place < words.length - tail && words[place].trim()),
  );
  if (left.length * right.length > LARGEST_PRODUCT) return shared;

  const width = right.length + 1;
  const longest = new Uint16Array((left.length + 1) * width);
  const isSame = (i, j) => old[left[i]] === now[right[j]];
  for (let i = left.length - 1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      const at = i * width + j;
      longest[at] = isSame(i, j) ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  for (let i = 0, j = 0; i < left.length && j < right.length; ) {
    if (isSame(i, j)) {
      const [one, other] = [left[i++], right[j++]];
      shared[0][one] = shared[1][other] = true;
      for (const step of [-1, 1]) {
        if (old[one + step] && old[one + step] === now[other + step]) shared[0][one + step] = shared[1][other + step] = true;
      }
    } else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
    else j++;
  }
  return shared;
}

function marked(words, shared, tag) {
  const stretches = [];
  for (let start = 0, end = 0; start < words.length; start = end) {
    while (end < words.length && shared[end] === shared[start]) end++;
    const text = words.slice(start, end).join("");
    // A space or a comma between two changes is marked with them, or the marks would be confetti.
    const isChanged = !shared[start] || (start > 0 && end < words.length && !HAS_A_WORD.test(text));
    if (isChanged && stretches.at(-1)?.isChanged) stretches.at(-1).text += text;
    else stretches.push({ text, isChanged });
  }
  return stretches.map(({ text, isChanged }) => (isChanged ? h(tag, null, text) : text));
}
