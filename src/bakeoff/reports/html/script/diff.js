// Shows how one text differs from another: two replies word by word, and a file line by line.

const MOST_DIFF_MILLISECONDS = 250;

// A word or a sign, with the space after it so that a changed phrase shows as one piece. Scripts
// that put no space between words are compared character by character.
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
const WORD = new RegExp(String.raw`(?:[[\p{L}\p{M}\p{N}_]--[${UNSPACED}]]+|\S\p{M}*)\s*|\s+`, "gv");

/**
 * Shows `after`, with what it adds to and drops from `before`. It gives the `text` of the diff, and
 * `draw`, which makes the children of an element for that text or for its start.
 */
function wordDiff(before, after) {
  const withNote = (note) => ({ text: after, draw: (shown) => [formatText(shown), h("p.caption", note)] });
  if (before === after) return withNote("The same, word for word.");
  const [oldWords, newWords] = [before, after].map((text) => text.match(WORD) ?? []);
  const comparator = (a, b) => a.trim() === b.trim();
  const pieces = Diff.diffArrays(oldWords, newWords, { comparator, timeout: MOST_DIFF_MILLISECONDS });
  if (!pieces) return withNote("Too different for a word diff.");
  if (!pieces.some(({ added, removed }) => added || removed)) return withNote("The same, but for spacing.");
  const draw = (shown) => {
    const drawn = drawPieces(pieces, shown.length);
    return looksLikeCode(after) ? h("code.block", drawn) : drawn;
  };
  return { text: pieces.flatMap(({ value }) => value).join(""), draw };
}

/** The first `room` characters of a word diff. */
function drawPieces(pieces, room) {
  return pieces.map(({ added, removed, value }) => {
    const text = value.join("").slice(0, room);
    room -= text.length;
    if (!text || !(added || removed)) return withBreaks(text);
    const words = text.trimEnd();
    return [h(added ? "ins" : "del", withBreaks(words)), text.slice(words.length)];
  });
}

/** A unified diff, with its added and removed lines coloured. */
function drawPatch(patch) {
  const drawLine = (line) => {
    if (/^(@@|\+\+\+ |--- )/.test(line)) return h("div.quiet", line);
    if (line.startsWith("+")) return h("div.good", line);
    return h(line.startsWith("-") ? "div.bad" : "div", line);
  };
  return h("div.patch.text", { tabIndex: 0 }, patch.trimEnd().split("\n").map(drawLine));
}
