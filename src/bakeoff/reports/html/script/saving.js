// Saves files from the page. They are made in memory, so nothing is sent anywhere.

function saveLines(name, lines) {
  const file = new Blob(lines.map((line) => `${line}\n`), { type: "application/jsonl" });
  const link = h("a", { download: name, href: URL.createObjectURL(file) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Saves rows of the grid as a case file, each case as its latest run had it. */
function saveCases(rows) {
  saveLines("saved-cases.jsonl", rows.map(caseAsJson));
}

/** JSON values are copied as text, because parsing would round large numbers and turn 1.0 into 1. */
function caseAsJson({ id, tags, latest: { values, rules } }) {
  const members = [`"id": ${JSON.stringify(id)}`];
  if (tags.length) members.push(`"tags": ${JSON.stringify(tags)}`);
  for (const { name, text, isJson } of values) {
    members.push(`${JSON.stringify(name)}: ${isJson ? text.replace(/\n */g, "") : JSON.stringify(text)}`);
  }
  if (rules) members.push(rules.slice(1, -1));
  return `{${members.join(", ")}}`;
}
