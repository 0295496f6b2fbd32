// What there is to label, the labels given so far, and the file that they are saved as.

/** A well-mixed 32-bit hash (FNV-1a, then MurmurHash3's finaliser). Sorting by it is a shuffle. */
function hashOf(text) {
  let hash = 0x811c9dc5;
  for (let place = 0; place < text.length; place++) hash = Math.imul(hash ^ text.charCodeAt(place), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}

/** A label belongs to a whole answer, so one that the page had to cut is not offered. */
const canBeLabelled = (reply) => reply?.output !== undefined && !reply.isCut;

/**
 * One thing to label: a reply, or two replies to choose between. `key` names it among the stored
 * labels, and `order` is its place in a shuffle that is the same on every visit.
 */
function labellingTask(row, replies, seed) {
  const numbers = replies.map((reply) => reply.column).sort((a, b) => a - b);
  const key = JSON.stringify([row.id, replies[0].trial, ...numbers]);
  const sideOf = (reply) => hashOf(`${reply.column} ${key} ${seed}`);
  return { row, key, order: hashOf(key + seed), replies: replies.toSorted((a, b) => sideOf(a) - sideOf(b)) };
}

/** A task for each answer that these columns gave to these rows. */
function singleTasks(rows, columns, seed) {
  const repliesOf = (row) => columns.flatMap((column) => trialsOf(row, column)).filter(canBeLabelled);
  return rows.flatMap((row) => repliesOf(row).map((reply) => labellingTask(row, [reply], seed)));
}

/** A task for each trial in which two columns gave different answers. */
function pairTasks(rows, [first, second], seed) {
  return rows.flatMap((row) =>
    trialsOf(row, first)
      .map((ours) => [ours, trialsOf(row, second).find(({ trial }) => trial === ours.trial)])
      .filter((pair) => pair.every(canBeLabelled) && pair[0].output !== pair[1].output)
      .map((pair) => labellingTask(row, pair, seed)),
  );
}

/** The labels given under one rubric of one run, kept in the browser so that a reload loses none. */
class LabelStore {
  constructor(run, check) {
    this.name = `bakeoff labels ${JSON.stringify([run, check])}`;
    this.isKept = true;
    this.entries = {};
    this.places = {};
    this.read();
  }

  read() {
    if (!this.isKept) return;
    try {
      Object.assign(this, JSON.parse(localStorage.getItem(this.name)));
    } catch {
      this.isKept = false; // Some previews and privacy settings forbid storage.
    }
  }

  /** Applies `change` to what is stored now, which another tab may have added to. */
  update(change) {
    this.read();
    change();
    try {
      localStorage.setItem(this.name, JSON.stringify({ entries: this.entries, places: this.places }));
    } catch {
      this.isKept = false;
    }
  }

  /** Gives `{ label, note, drawn }`, any of which may be absent. */
  entryOf(task) {
    return this.entries[task.key] ?? {};
  }

  setEntry(task, fields) {
    this.update(() => (this.entries[task.key] = { ...this.entryOf(task), ...fields }));
  }

  /** Remembers where the reader is in one queue of tasks. */
  setPlace(queue, place) {
    this.update(() => (this.places[queue] = place));
  }

  get count() {
    return Object.values(this.entries).filter((entry) => entry.label).length;
  }

  /** The lines of the file that `calibrate --labels` and a judge's `examples` read. */
  lines(data, seed) {
    const labelled = Object.entries(this.entries).filter(([, entry]) => entry.label);
    return labelled.flatMap(([key, entry]) => {
      const [id, trial, ...numbers] = JSON.parse(key);
      const row = data.rowsById.get(id);
      const replies = numbers.map((number) => row?.trials[number].find((reply) => reply.trial === trial));
      if (!replies.every(canBeLabelled)) return [];
      return JSON.stringify(labelRecord(labellingTask(row, replies, seed), entry, data.columns));
    });
  }
}

function labelRecord({ row, replies }, { label, note, drawn }, columns) {
  const record = { id: row.id, trial: replies[0].trial, input: askedIn(row, replies) };
  for (const [place, reply] of replies.entries()) {
    const suffix = replies.length > 1 ? `_${place + 1}` : "";
    record[`arm${suffix}`] = columns[reply.column].arm;
    record[`output${suffix}`] = reply.output;
  }
  return { ...record, label, note: note || undefined, drawn };
}

/** What was asked, as one text: the prompt if these replies share one, or else the case's values. */
function askedIn(row, replies) {
  const [{ prompt }] = replies;
  const isShared = prompt && replies.every((reply) => areSameFields(reply.prompt, prompt));
  const fields = isShared ? prompt : inputsOf(row.latest);
  return fields.length === 1 ? fields[0][1] : fields.map(([name, text]) => `${name}: ${text}`).join("\n\n");
}
