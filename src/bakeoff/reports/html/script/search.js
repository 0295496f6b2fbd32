// Finds a phrase in all that a case shows, and marks it there.

const MOST_MARKS = 200;
const SHORTEST_REMEMBERED_TEXT = 1000;

/** A search for the words as typed, in any letter case and with any spacing. */
class Search {
  /** Gives `null` for an empty query. */
  static for(query = "") {
    return query.trim() ? new Search(query.trim()) : null;
  }

  constructor(query) {
    const literal = query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    this.pattern = new RegExp(literal.replace(/\s+/g, "\\s+"), "i");
    this.remembered = new Map();
  }

  /** Gives the first text that holds the phrase. `value` is a text, or lists of them to any depth. */
  find(value) {
    if (typeof value === "string") return this.isIn(value) ? value : undefined;
    for (const item of value ?? []) {
      const found = item && this.find(item);
      if (found) return found;
    }
  }

  /** A long prompt or context may recur in thousands of replies, so it is read only once. */
  isIn(text) {
    if (text.length < SHORTEST_REMEMBERED_TEXT) return this.pattern.test(text);
    if (!this.remembered.has(text)) this.remembered.set(text, this.pattern.test(text));
    return this.remembered.get(text);
  }

  /** Looks in the case itself: its id, tags, values and changes. */
  findInCase(row) {
    const values = [...row.versions.values()].map(inputsOf);
    return this.find([row.id, row.tags, values, row.changes.map((change) => change.detail)]);
  }

  findInReply(reply) {
    return (
      this.find(reply.output) ??
      this.find([reply.error, reply.notes, reply.reasoning, reply.prompt, reply.judgeReplies, reply.facts]) ??
      this.find(reply.checks?.map((check) => [check.name, check.score, check.reason, check.basis])) ??
      this.find(reply.trace?.map((step) => [step.kind, step.name, step.speech, step.patch, step.fields]))
    );
  }

  matches(row, columns) {
    const inColumn = (column) => trialsOf(row, column).some((reply) => this.findInReply(reply));
    return Boolean(this.findInCase(row)) || columns.some(inColumn);
  }

  /** Marks the phrase in the text under `root`, and unfolds whatever would hide a mark. */
  highlight(root) {
    for (const folded of root.querySelectorAll(".folded")) {
      if (this.isIn(folded.wholeText)) unfoldText(folded);
    }
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const marks = [];
    while (marks.length < MOST_MARKS && walker.nextNode()) {
      const node = walker.currentNode;
      const match = this.pattern.exec(node.data);
      if (!match || node.parentElement.closest("button, label, summary, h3, h4, .caption")) continue;
      const found = node.splitText(match.index);
      found.splitText(match[0].length);
      const marked = h("mark");
      found.replaceWith(marked);
      marked.append(found);
      walker.currentNode = found;
      marks.push(marked);
    }
    for (const marked of marks) marked.closest("details")?.setAttribute("open", "");
  }
}
