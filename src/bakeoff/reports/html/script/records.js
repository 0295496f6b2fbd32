// Unpacks the records that `explorer.py` wrote, and joins each to its case.

async function unpack(base64) {
  const bytes = Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
  const json = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(json).json();
}

/**
 * Gives the page's data. Besides the fields of `GridRow`, each row gains `trials` (a list of
 * replies for each column), `versions` (the case as each run had it) and `latest` (the last of them).
 */
async function readRecords(element) {
  const records = Object.groupBy(await unpack(element.textContent), (record) => record.type ?? "text");
  const { column: columns, row: rows = [], version: versions = [], reply: replies = [], text: texts = [] } = records;
  const rowsById = new Map(rows.map((row) => [row.id, row]));
  for (const [number, column] of columns.entries()) column.number = number;
  for (const row of rows) {
    row.trials = columns.map(() => []);
    row.versions = new Map();
    row.tags ??= [];
    row.changes ??= [];
  }
  for (const version of versions) {
    for (const value of version.values) value.text = texts[value.text];
    version.inputs = version.values.filter((value) => !value.isAnswer);
    const row = rowsById.get(version.case);
    row.versions.set(version.run, version);
    row.latest = version;
  }
  for (const reply of replies) {
    lookUpTexts(reply, texts);
    rowsById.get(reply.case).trials[reply.column].push(reply);
  }
  rows.sort((a, b) => a.place - b.place);
  const columnNamed = (name) => columns.find((column) => column.name === name);
  return { columns, rows, rowsById, columnNamed };
}

/** Replaces the numbers that stand for texts. Equal texts stay one string in memory. */
function lookUpTexts(reply, texts) {
  reply.output = texts[reply.output];
  for (const message of reply.prompt ?? []) message[1] = texts[message[1]];
  for (const check of reply.checks ?? []) {
    for (const field of check.basis ?? []) field[1] = texts[field[1]];
  }
}

const trialsOf = (row, column) => row.trials[column.number];

const changesOf = (row, column) => row.changes.filter((change) => change.column === column.number);

/** A case's inputs as pairs of a name and a text. A baseline has no version, and so no inputs. */
const inputsOf = (version) => version?.inputs.map(({ name, text }) => [name, text]) ?? [];

/** The trial that says most about a cell: a failure if there is one, or else any answer. */
const tellingTrial = (trials) =>
  trials.find((trial) => trial.status === "fail") ??
  trials.find((trial) => trial.status !== "error") ??
  trials[0];
