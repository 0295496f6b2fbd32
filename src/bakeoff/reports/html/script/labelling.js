// The Label view: one answer at a time, with nothing to show its arm or what any check made of it.

// The reader labels for a judged check, which goes by its name, or for one of these.
const PAIRWISE = "pairwise";
const NO_JUDGE = "(no judge)";

const PASS_OR_FAIL = [
  { label: "pass", key: "p", title: "Pass" },
  { label: "fail", key: "f", title: "Fail" },
];
const WHICH_OF_TWO = [
  { label: "1", key: "1", title: "The first" },
  { label: "2", key: "2", title: "The second" },
  { label: "tie", key: "t", title: "A tie" },
];
// These steps of a trace name the agent or quote its prompt, which would give the arm away.
const REVEALING_STEPS = ["agent", "request"];

class Labelling {
  constructor(data) {
    this.data = data;
    this.run = byId("label").dataset.run;
    this.stores = new Map();
    const checks = data.rows.flatMap((row) => row.trials.flat()).flatMap((reply) => reply.checks ?? []);
    this.judged = [...new Set(checks.filter((check) => check.basis && !check.isPairwise).map(({ name }) => name))];
    this.fillSettings();
    byId("label-note").oninput = ({ target }) => this.store.setEntry(this.task, { note: target.value });
    byId("label-note").onkeydown = (event) => {
      if (["Enter", "Escape"].includes(event.key) && !event.isComposing) this.focus();
    };
    byId("label-back").onclick = () => this.goTo(this.place - 1);
    byId("label-skip").onclick = () => this.goTo(this.place + 1);
    byId("save-labels").onclick = () => this.save();
    addEventListener("keydown", (event) => this.onKey(event));
  }

  fillSettings() {
    const arms = this.data.columns.map(({ name }) => name);
    const ways = this.judged.map((name) => option(name, `Pass or fail, by the rubric of ${name}`));
    if (!ways.length) ways.push(option(NO_JUDGE, "Pass or fail"));
    if (arms.length > 1) ways.push(option(PAIRWISE, "Which of two is better"));
    byId("label-by").append(...ways);
    byId("label-of").append(option("", "All arms"), ...arms.map((name) => option(name)));
    byId("label-against").append(...arms.map((name) => option(name, `against ${name}`)));
    for (const key of ["by", "of", "against", "among"]) {
      byId(`label-${key}`).onchange = ({ target }) => address.change({ [key]: target.value });
    }
    byId("label-by").hidden = ways.length < 2;
    byId("label-of").hidden = arms.length < 2;
  }

  chosenCheck({ by }) {
    const [{ rival }] = this.data.columns;
    if (this.judged.includes(by) || (by === PAIRWISE && this.data.columns.length > 1)) return by;
    return this.judged[0] ?? (rival && by !== NO_JUDGE ? PAIRWISE : NO_JUDGE);
  }

  chosenColumns({ of, against }) {
    const { columns, columnNamed } = this.data;
    if (this.check !== PAIRWISE) return columnNamed(of) ? [columnNamed(of)] : columns;
    const first = columnNamed(of) ?? columns.find((column) => column.arm !== column.rival);
    const candidates = [columnNamed(against), columnNamed(first.rival), ...columns];
    return [first, candidates.find((column) => column && column !== first)];
  }

  /** `filtered` is what the Cases view lists, to which the reader may narrow the labelling. */
  show(state, filtered) {
    this.check = this.chosenCheck(state);
    const isPairwise = this.check === PAIRWISE;
    const columns = this.chosenColumns(state);
    const canNarrow = filtered.rows.length < this.data.rows.length;
    this.isNarrowed = canNarrow && state.among === "listed";
    const rows = this.isNarrowed ? filtered.rows : this.data.rows;
    this.tasks = (isPairwise ? pairTasks : singleTasks)(rows, columns, this.run).sort((a, b) => a.order - b.order);
    this.choices = isPairwise ? WHICH_OF_TWO : PASS_OR_FAIL;
    if (!this.stores.has(this.check)) this.stores.set(this.check, new LabelStore(this.run, this.check));
    this.store = this.stores.get(this.check);
    const filters = this.isNarrowed ? FILTER_KEYS.map((key) => state[key]) : [];
    this.queue = JSON.stringify([columns.map(({ name }) => name), filters]);

    byId("label-by").value = this.check;
    byId("label-of").value = columns === this.data.columns ? "" : columns[0].name;
    byId("label-of").options[0].hidden = isPairwise;
    byId("label-against").hidden = !isPairwise;
    byId("label-against").value = columns.at(-1).name;
    byId("label-among").hidden = !canNarrow;
    byId("label-among").value = this.isNarrowed ? "listed" : "";
    byId("label-among").options[1].text = `Only the ${counted(filtered.rows.length, "case")} listed in Cases`;
    byId("label-choices").replaceChildren(...this.choices.map((choice) => this.drawChoice(choice)));
    this.goTo(this.store.places[this.queue] ?? 0);
  }

  drawChoice({ label, key, title }) {
    return h("button", { name: label, onclick: () => this.give(label) }, title, " ", h("kbd", key.toUpperCase()));
  }

  /** The task on screen. There is none one place past the last. */
  get task() {
    return this.tasks[this.place];
  }

  get fileName() {
    return this.check === PAIRWISE || this.judged.length > 1
      ? `labels-${this.check.replace(/[^\w-]+/g, "_")}.jsonl`
      : "labels.jsonl";
  }

  onKey(event) {
    if (byId("label").hidden || byId("case").open || isTyping(event) || hasModifier(event)) return;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const choice = this.choices.find((each) => each.key === key);
    // A key that is held down must not label a run of answers unseen.
    if (choice && !event.repeat) this.give(choice.label);
    else if (STEP_KEYS[key]) this.goTo(this.place + STEP_KEYS[key]);
    else if (key === "u" && this.task) this.record({ label: undefined }, this.place);
    else if (key === "n") byId("label-note").focus();
    else if (key === "s" && !event.repeat) this.save();
    else return;
    event.preventDefault();
  }

  give(label) {
    // Only a random sample of the whole run can correct its pass rate.
    const isRandom = !this.isNarrowed && !byId("label").hasAttribute("data-partial");
    if (this.task) this.record({ label, drawn: isRandom ? "random" : "chosen" }, this.place + 1);
  }

  record(fields, nextPlace) {
    this.store.setEntry(this.task, fields);
    // Labels that the browser could not store would be lost with the page.
    if (!this.store.isKept) window.onbeforeunload = (event) => event.preventDefault();
    this.goTo(nextPlace);
  }

  save() {
    if (!this.store.count) return;
    saveLines(this.fileName, this.store.lines(this.data, this.run));
    window.onbeforeunload = null;
  }

  goTo(place) {
    this.place = Math.max(0, Math.min(place, this.tasks.length));
    this.store.setPlace(this.queue, this.place);
    byId("label-task").replaceChildren(...(this.task ? this.drawTask(this.task) : [this.drawEnd()]));
    this.showControls();
    this.focus();
    scrollTo(0, 0);
  }

  focus() {
    byId("label-task").focus({ preventScroll: true });
  }

  showControls() {
    const { task, store } = this;
    const entry = task ? store.entryOf(task) : {};
    for (const button of byId("label-choices").children) {
      button.ariaPressed = button.name === entry.label;
      button.disabled = !task;
    }
    Object.assign(byId("label-note"), { value: entry.note ?? "", disabled: !task });
    byId("label-back").disabled = this.place === 0;
    byId("label-skip").disabled = !task;
    byId("label-place").textContent = task ? `${formatCount(this.place + 1)} of ${formatCount(this.tasks.length)}` : "";
    byId("save-labels").disabled = !store.count;
    byId("save-labels").firstChild.data = store.count ? `Save ${counted(store.count, "label")} ` : "Save labels ";
    byId("label-not-kept").hidden = store.isKept;
    const check = this.check === NO_JUDGE ? "NAME" : shellQuoted(this.check);
    byId("label-command").textContent = `bakeoff calibrate --check ${check} --labels ${this.fileName}`;
  }

  /** The prompt is left out, since it may differ between arms. */
  drawTask({ row, replies }) {
    const isAsked = (check) => (this.check === PAIRWISE ? check.isPairwise : check.name === this.check);
    const judged = row.trials.flat().flatMap((reply) => reply.checks ?? []).find((check) => isAsked(check) && check.basis);
    const basis = judged?.basis.filter(([title]) => !title.startsWith("Judge")) ?? [];
    const inputs = inputsOf(row.latest);
    const drawAnswer = (reply, place) => {
      const steps = reply.trace?.filter((step) => !REVEALING_STEPS.includes(step.kind));
      return h(
        "article",
        h("h4", replies.length > 1 ? `Answer ${place + 1}` : "Answer"),
        drawOutput(reply.output),
        reply.notes?.map((note) => h("p.problem.text", note)),
        steps?.length && part("Trace", drawTrace(steps)),
      );
    };
    return [
      h("div.given", inputs.length && part("Values", fieldList(inputs)), basis.length && part("Judge it by", fieldList(basis))),
      h("div.replies", replies.map(drawAnswer)),
    ];
  }

  drawEnd() {
    if (!this.tasks.length) return h("p.card", "There is no answer to label here.");
    const skipped = this.tasks.filter((task) => !this.store.entryOf(task).label);
    const onclick = () => this.goTo(this.tasks.indexOf(skipped[0]));
    const back = skipped.length && h("button", { onclick }, `Go back to the first of ${formatCount(skipped.length)} skipped`);
    return h("p.card", "That was the last one. Save the labels to use them. ", back);
  }
}

const shellQuoted = (word) => (/^[\w.-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);
