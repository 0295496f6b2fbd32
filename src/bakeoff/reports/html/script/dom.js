// Builds elements. Strings always become text nodes, so no data is ever read as markup.

const byId = (id) => document.getElementById(id);

// Control characters, and the two marks that override the direction of text. The marks that
// right-to-left text needs are left to do their work, as in `texts.py`.
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202d\u202e\ufffe\uffff]/g;

function spellOut(character) {
  const code = character.charCodeAt(0).toString(16);
  return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
}

const visible = (text) => text.replaceAll("\r\n", "\n").replace(UNPRINTABLE, spellOut);

/**
 * Makes an element: `h("p.quiet", { title }, "text", child)`. The properties are optional.
 * Lists of children are flattened, and children that are false, null or "" are left out.
 */
function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...classes);
  for (const child of rest.flat(Infinity)) {
    if (child) element.append(typeof child === "string" ? visible(child) : child);
  }
  return Object.assign(element, properties);
}

/** A status as a symbol, which a screen reader says in words. */
const mark = (status, said = status) => h(`i.mark.${status}`, { role: "img", ariaLabel: said });

const option = (value, label = value) => h("option", { value }, label);

const changePill = (change) => h(`span.pill.${change.tone}`, { title: change.detail }, change.kind);

/** A titled part of a card. */
const part = (title, ...content) => h("section.part", h("h4", title), content);

/** A titled part that stays shut until the reader opens it. */
const fold = (title, ...content) => h("details.part", h("summary", title), content);

/** Lets a name such as `model@prompt` or `vendor/model` break at its joints. */
const breakable = (name) => name.split(/(?=@)|(?<=[/_])/).map((piece) => h("span.joint", piece));

const formatCount = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

const isTyping = (event) => event.target.matches("input, select, textarea");
const hasModifier = (event) => event.altKey || event.ctrlKey || event.metaKey;
