// Chooses the few words that stand for a case, or for a reply, in the grid.

const EXCERPT_LENGTH = 160;
const LONGEST_SHARED_START = 40;

/** The start of a text or, if it holds what is searched for, the part around that. */
function excerpt(text, search) {
  const match = search?.pattern.exec(text);
  if (!match) return text.slice(0, EXCERPT_LENGTH);
  const start = Math.max(match.index - 12, 0);
  const end = match.index + match[0].length;
  const after = text.slice(end, end + EXCERPT_LENGTH);
  return [start > 0 && "…", text.slice(start, match.index), h("mark", match[0]), after];
}

/** Previews each case by what sets it apart, and not by a context that it shares with others. */
class CasePreviews {
  constructor(rows) {
    this.rows = rows;
    const textsByName = new Map();
    for (const { name, text } of rows.flatMap((row) => row.latest?.inputs ?? [])) {
      if (!textsByName.has(name)) textsByName.set(name, new Set());
      textsByName.get(name).add(text);
    }
    this.variety = (name) => textsByName.get(name).size;
  }

  /** The longest of the values that vary most from case to case. */
  of(row) {
    const inputs = row.latest?.inputs ?? [];
    // A column of numbers varies more than any other, but says little.
    const texts = inputs.filter(({ name, text }) => this.variety(name) > 1 && /\p{L}/u.test(text));
    const candidates = texts.length ? texts : inputs;
    const most = Math.max(...candidates.map(({ name }) => this.variety(name)));
    const varied = candidates.filter(({ name }) => this.variety(name) > most / 2);
    const [longest] = varied.toSorted((a, b) => b.text.length - a.text.length);
    return longest ? this.withoutSharedStart(row, longest) : "";
  }

  /** Skips a long opening, such as a document before a question, that a neighbouring case has too. */
  withoutSharedStart(row, { name, text }) {
    const neighbours = [this.rows[row.place - 1], this.rows[row.place + 1]];
    const others = neighbours.map((other) => other?.latest?.inputs.find((value) => value.name === name)?.text ?? "");
    const shared = Math.max(...others.map((other) => (other === text ? 0 : sharedLength(text, other))));
    if (shared <= LONGEST_SHARED_START) return text;
    // Go back to the start of the sentence, or else of the word, in which they part.
    const before = text.slice(shared - LONGEST_SHARED_START, shared);
    const skipped = /^[^]*(\n|[.!?:] )/.exec(before) ?? /^[^]*\s/.exec(before) ?? [before];
    return `…${text.slice(shared - before.length + skipped[0].length)}`;
  }
}

function sharedLength(a, b) {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** What a cell says of its trials: the hit of a search, or else the reply and perhaps why it failed. */
function replyPreview(trials, search, hasRoomForReason) {
  const found = search && trials.map((reply) => search.findInReply(reply)).find(Boolean);
  if (found) return excerpt(found, search);
  const reply = tellingTrial(trials);
  const said = reply.gist || excerpt(reply.output || reply.error || "") || h("em", "empty");
  const failed = reply.checks?.find(({ status }) => status === "fail");
  if (!hasRoomForReason || !failed?.reason) return said;
  return [said, h("span.preview", excerpt(`${failed.name}: ${failed.reason}`))];
}
