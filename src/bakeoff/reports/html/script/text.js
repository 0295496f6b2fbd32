// Draws text that users and models wrote: code in a code font, and long values folded.

const LONG_TEXT = { characters: 1200, lines: 16 };
const FENCED_CODE = /(^ {0,3}```.*\n[^]*?(?:^ {0,3}```[ \t]*$\n?|(?![^])))/m;
const LINE_OF_CODE = /^\s*(def|class|import|function|const|return|SELECT|FROM|WHERE)\s|^\s*\||^(\t| {2,})[^-*\s\d]|([;{}]|\):)\s*$/;
const LONGEST_WORD = 200;

const isLong = (text) => text.length > LONG_TEXT.characters || text.split("\n").length > LONG_TEXT.lines;

/** Whether the text is JSON, markup, a table or a program, whose alignment matters. */
function looksLikeCode(text) {
  const trimmed = text.trim();
  if (/^(\{\s*"|\[\s*[{["]|<[a-z!?])/i.test(trimmed) && /[\]}>]$/.test(trimmed)) return true;
  const lines = trimmed.split("\n", 100).filter((line) => line.trim());
  const codeLines = lines.filter((line) => LINE_OF_CODE.test(line.slice(0, 400)));
  return lines.length > 1 && codeLines.length * 2 >= lines.length;
}

/** Offers places to break inside a huge word, which a browser is slow to wrap by itself. */
function withBreaks(text) {
  const pieces = [];
  let start = 0;
  for (const word of text.matchAll(/\S+/g)) {
    const end = word.index + word[0].length;
    for (let cut = word.index + LONGEST_WORD; cut < end; cut += LONGEST_WORD) {
      if (text.codePointAt(cut - 1) > 0xffff) cut += 1; // Do not cut an emoji in half.
      pieces.push(text.slice(start, cut), h("wbr"));
      start = cut;
    }
  }
  return [...pieces, text.slice(start)];
}

/** The children of an element that shows `text`. Selecting and copying them gives the text back. */
function formatText(text) {
  const asCode = (code) => h("code.block", withBreaks(code));
  // Splitting on a pattern with one group puts the matches at the odd places.
  const pieces = text.split(FENCED_CODE);
  if (pieces.length === 1 && looksLikeCode(text)) return asCode(text);
  return pieces.map((piece, place) => (place % 2 ? asCode(piece) : withBreaks(piece)));
}

/**
 * An element that shows the first `length` characters of a text, until the reader asks for all. The
 * rest is not merely hidden, because laying out a huge text can freeze a browser.
 */
function startOfText(selector, text, length, draw = formatText) {
  const element = h(`${selector}.folded`, { wholeText: text, draw });
  const onclick = () => unfoldText(element);
  const button = h("button.unfold", { onclick }, `Show all ${formatCount(text.length)} characters`);
  element.append(h("div.text", draw(text.slice(0, length))), button);
  return element;
}

function unfoldText(element) {
  const hadFocus = element.contains(document.activeElement);
  element.classList.remove("folded");
  element.replaceChildren(h("div.text", element.draw(element.wholeText)));
  if (hadFocus) Object.assign(element, { tabIndex: -1 }).focus({ preventScroll: true });
}

/** A value, prompt or reason. If it is long, the styles show only its first lines. */
function foldedText(selector, text) {
  return isLong(text) ? startOfText(selector, text, LONG_TEXT.characters) : h(`${selector}.text`, formatText(text));
}

/** Named texts, from pairs. */
const fieldList = (fields) => h("dl.fields", fields.map(([name, text]) => [h("dt", name), foldedText("dd", text)]));
