// One case in a dialog: its values and prompt, and every arm's replies side by side.

// In a comparison, each reply can be diffed against its own arm's reply in the first run.
const FIRST_RUN = "(the first run)";
const STEP_KEYS = { j: 1, ArrowRight: 1, k: -1, ArrowLeft: -1 };

class CaseDialog {
  /** `onLeave` is called with the row and column that the reader was at when the dialog closed. */
  constructor(data, onLeave) {
    Object.assign(this, { data, onLeave, dialog: byId("case") });
    this.isComparison = data.columns.some((column) => column.before);
    this.dialog.onclose = () => {
      // The event comes late, by when another case may be open or the address already changed.
      if (!this.dialog.open && this.row) this.close();
    };
    // Not on click, which also fires when a selection of text ends on the backdrop.
    this.dialog.onpointerdown = (event) => {
      if (event.target !== this.dialog) return;
      event.preventDefault();
      this.close();
    };
    this.dialog.onkeydown = (event) => {
      if (isTyping(event) || hasModifier(event)) return;
      if (STEP_KEYS[event.key]) this.step(STEP_KEYS[event.key]);
      if (event.key === "d") this.toggleDiff();
    };
  }

  /** Shows the case that the address names, or closes. `filtered` gives the rows to step through. */
  show(state, { rows, columns, search }) {
    const previous = this.row;
    this.row = this.data.rowsById.get(state.case);
    if (!this.row) {
      this.dialog.close();
      if (previous) this.onLeave(previous, this.data.columnNamed(this.state.reply));
      return;
    }
    Object.assign(this, { state, rows, columns, search });
    const isAnotherCase = previous !== this.row;
    const focusedId = document.activeElement.id;
    const scrolled = isAnotherCase ? 0 : this.dialog.lastChild.scrollTop;
    const body = this.drawBody();
    search?.highlight(body);
    this.dialog.replaceChildren(this.drawHeader(), body);
    this.dialog.showModal();
    body.scrollTop = scrolled;
    const stillThere = focusedId && this.dialog.querySelector(`#${focusedId}:enabled`);
    (stillThere || body).focus({ preventScroll: true });
    if (isAnotherCase) this.scrollToWhatWasAsked(body);
  }

  scrollToWhatWasAsked(body) {
    const hit = body.querySelector(".chosen mark") ?? body.querySelector("mark");
    if (hit) hit.scrollIntoView({ block: "center" });
    else body.querySelector(".chosen > header")?.scrollIntoView({ block: "nearest" });
  }

  close() {
    address.change({ case: "", reply: "", trial: "" });
  }

  step(by) {
    const next = this.rows[this.rows.indexOf(this.row) + by];
    if (next) address.change({ case: next.id, trial: "" }, { replace: true });
  }

  toggleDiff() {
    const usual = this.isComparison ? FIRST_RUN : this.columns[0].name;
    address.change({ diff: this.state.diff ? "" : usual }, { replace: true });
  }

  drawHeader() {
    const place = this.rows.indexOf(this.row);
    const button = (id, symbol, label, onclick, disabled = false) =>
      h("button.icon", { id, ariaLabel: label, title: label, onclick, disabled }, symbol);
    const tags = this.row.tags.map((tag) => h("span.pill", tag));
    return h(
      "header",
      h("div.naming", h("h2", { id: "case-title" }, this.row.id), tags),
      place >= 0 && h("span.count", `${formatCount(place + 1)} of ${formatCount(this.rows.length)}`),
      button("previous", "←", "Previous case", () => this.step(-1), place <= 0),
      button("next", "→", "Next case", () => this.step(1), place === this.rows.length - 1),
      button("close", "×", "Close", () => this.close()),
    );
  }

  /** What all the columns were given goes at the top, and the rest beside each column's reply. */
  drawBody() {
    const { row, columns } = this;
    const replies = columns.map((column) => this.trialShown(column)).filter(Boolean);
    const inputs = columns.filter((column) => row.versions.has(column.run)).map((column) => this.inputsFor(column));
    const shared = {
      inputs: (inputs[0] ?? []).filter((field) => inputs.every((own) => hasField(own, field))),
      prompt: replies.every((reply) => areSameFields(reply.prompt, replies[0].prompt)) && replies[0]?.prompt,
      isLong: replies.some((reply) => isLong(reply.output ?? "")),
    };
    return h(
      "div.body",
      { tabIndex: 0 },
      row.changes.filter((change) => change.column === null).map(drawChange),
      h(
        "div.given",
        shared.inputs.length && part("Values", fieldList(shared.inputs)),
        shared.prompt && part("Prompt", fieldList(shared.prompt)),
      ),
      h("div.toolbar", h("h3", "Replies"), columns.length > 1 && this.drawDiffChoice()),
      h(shared.isLong ? "div.replies.long" : "div.replies", columns.map((column) => this.drawColumn(column, shared))),
    );
  }

  inputsFor(column) {
    return inputsOf(this.row.versions.get(column.run));
  }

  drawDiffChoice() {
    const onchange = ({ target }) => address.change({ diff: target.value }, { replace: true });
    const options = [
      option("", "(nothing)"),
      this.isComparison && option(FIRST_RUN),
      this.columns.map((column) => option(column.name)),
    ];
    const select = h("select", { id: "diff", value: this.state.diff ?? "", onchange }, options);
    return h("label", { title: "D turns it on and off" }, "Word diff against ", select);
  }

  /** The trial that the address names, or else one that the search found, or else the most telling. */
  trialShown(column) {
    const trials = trialsOf(this.row, column);
    const asked = column.name === this.state.reply && trials.find(({ trial }) => `${trial}` === this.state.trial);
    const found = trials.filter((reply) => this.search?.findInReply(reply));
    return asked || tellingTrial(found.length ? found : trials);
  }

  drawColumn(column, shared) {
    const cell = this.row.cells[column.number];
    const reply = this.trialShown(column);
    const base = this.data.columnNamed(this.state.diff === FIRST_RUN ? column.before : this.state.diff);
    const before = base && base !== column ? this.trialShown(base)?.output : undefined;
    const ownInputs = this.inputsFor(column).filter((field) => !hasField(shared.inputs, field));
    return h(
      column.name === this.state.reply ? "article.chosen" : "article",
      h("header", cell && mark(cell.status), h("h4", breakable(column.name)), h("span.count", cell?.said ?? "not run")),
      changesOf(this.row, column).map(drawChange),
      ownInputs.length && part("Values in this run", fieldList(ownInputs)),
      reply && this.drawTrials(column, reply),
      reply?.prompt && !shared.prompt && this.drawOwnPrompt(reply.prompt),
      reply && drawReply(reply, { before, checksFirst: shared.isLong }),
      cell && !reply && h("p.caption", "A baseline holds no replies."),
    );
  }

  /** Prompts open and shut together, and stay so from case to case, since they are read side by side. */
  drawOwnPrompt(prompt) {
    const details = fold("Prompt", fieldList(prompt));
    details.classList.add("prompt");
    details.open = this.arePromptsOpen;
    details.firstChild.onclick = (event) => {
      event.preventDefault();
      this.arePromptsOpen = !details.open;
      for (const each of this.dialog.querySelectorAll(".prompt")) each.open = this.arePromptsOpen;
    };
    return details;
  }

  drawTrials(column, shown) {
    const trials = trialsOf(this.row, column);
    const choice = (reply) => {
      const onclick = () => address.change({ reply: column.name, trial: reply.trial }, { replace: true });
      const id = `trial-${column.number}-${reply.trial}`;
      return h("button", { id, onclick, ariaPressed: reply === shown }, mark(reply.status), `Trial ${reply.trial}`);
    };
    return trials.length > 1 && h("div.choices", trials.map(choice));
  }
}

const drawChange = (change) => h("p.change", changePill(change), " ", change.detail);

const isSameField = (a, b) => a[0] === b[0] && a[1] === b[1];

const hasField = (fields, field) => fields.some((each) => isSameField(each, field));

const areSameFields = (a = [], b = []) => a.length === b.length && a.every((field, place) => isSameField(field, b[place]));
