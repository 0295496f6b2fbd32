// The grid of cases by arms. Rows are drawn a page at a time, as the reader nears the end.

const ROWS_A_PAGE = 30;
// A link can open a case thousands of rows down, and drawing them all would freeze the page.
const MOST_ROWS_AT_ONCE = 500;
const MOST_ROOMY_COLUMNS = 6;
const MOST_COLUMNS_WITH_REASONS = 2;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

class Grid {
  constructor(data) {
    this.previews = new CasePreviews(data.rows);
    this.table = byId("grid");
    this.body = this.table.tBodies[0];
    this.frame = this.table.parentElement;
    this.table.onkeydown = (event) => this.move(event);
    this.body.addEventListener("focusin", ({ target }) => this.makeTabStop(target));
    byId("more").onclick = () => this.drawMore();
    this.frame.onscroll = () => {
      if (this.frame.scrollHeight - this.frame.scrollTop < 2 * this.frame.clientHeight) this.drawMore();
      this.sayWhatIsOutOfSight();
    };
    new ResizeObserver(() => this.sayWhatIsOutOfSight()).observe(this.table);
    byId("more-arms").onclick = () => this.frame.scrollBy({ left: this.frame.clientWidth / 2 });
  }

  show({ rows, columns, arm, search }) {
    Object.assign(this, { rows, columns, search });
    this.table.classList.toggle("crowded", columns.length > MOST_ROOMY_COLUMNS);
    this.table.style.setProperty("--columns", columns.length);
    const headings = columns.map((column) =>
      h(column === arm ? "th.chosen" : "th", { scope: "col" }, breakable(column.name), h("span.figure", column.figure)),
    );
    this.table.tHead.replaceChildren(h("tr", h("th", { scope: "col" }, "Case"), headings));
    this.body.replaceChildren();
    this.frame.scrollTo(0, 0);
    this.drawMore();
    this.makeTabStop(this.body.querySelector("button"));
  }

  /** A phone draws no scroll bar, so the columns to the right would go unnoticed. */
  sayWhatIsOutOfSight() {
    const edge = this.frame.getBoundingClientRect().right;
    const hidden = [...this.table.querySelectorAll("thead th")].filter((th) => th.getBoundingClientRect().right > edge + 1);
    byId("more-arms").hidden = !hidden.length;
    byId("more-arms").textContent = `${counted(hidden.length, "more arm")} →`;
  }

  drawMore(count = ROWS_A_PAGE) {
    const drawn = this.body.rows.length;
    for (const row of this.rows.slice(drawn, drawn + count)) this.body.append(this.drawRow(row));
    byId("more").hidden = this.body.rows.length === this.rows.length;
  }

  drawRow(row) {
    const found = this.search?.find([...row.versions.values()].map((version) => version.inputs.map(({ text }) => text)));
    const name = opener(row, null, [
      h("span.id", excerpt(row.id, this.search)),
      h("span.preview", excerpt(found ?? this.previews.of(row), this.search)),
    ]);
    return h("tr", h("th", { scope: "row" }, name), this.columns.map((column) => this.drawCell(row, column)));
  }

  drawCell(row, column) {
    const cell = row.cells[column.number];
    const pills = changesOf(row, column).map(changePill);
    if (!cell) return h("td.absent", opener(row, column, pills.length ? pills : "not run"));
    const trials = trialsOf(row, column);
    const marks = [mark(cell.status, cell.said), cell.errors && cell.status !== "error" && mark("error")];
    const count = [cell.count, cell.figure].filter(Boolean).map((figure) => h("b", figure, " "));
    const margin = duelMargin(row, column);
    if (margin > 0) pills.push(h("span.pill.good", { title: `Won against ${column.rival}` }, "won"));
    if (margin < 0) pills.push(h("span.pill.bad", { title: `Lost against ${column.rival}` }, "lost"));
    const hasRoom = this.columns.length <= MOST_COLUMNS_WITH_REASONS;
    // A baseline has results but no replies.
    const preview = trials.length ? replyPreview(trials, this.search, hasRoom) : !cell.count && cell.said;
    const said = h("span.said", pills, count, preview);
    return h(`td.${cell.status}`, { title: `${column.name} ${cell.said}` }, opener(row, column, [marks, said]));
  }

  /** The whole grid is one stop for Tab, and the arrow keys move inside it. */
  makeTabStop(button) {
    if (this.tabStop) this.tabStop.tabIndex = -1;
    if (button) button.tabIndex = 0;
    this.tabStop = button;
  }

  move(event) {
    const cell = event.target.closest("td, th");
    if (!ARROWS[event.key] || !cell || hasModifier(event)) return;
    const [down, right] = ARROWS[event.key];
    this.focusCell(cell.parentElement.sectionRowIndex + down, cell.cellIndex + right);
    event.preventDefault();
  }

  /** Moves the focus to a case, if the grid lists it: to that column's cell, or else to its name. */
  focusCase(row, column) {
    const place = this.rows.indexOf(row);
    const isWithinReach = place < this.body.rows.length + MOST_ROWS_AT_ONCE;
    if (isWithinReach && !byId("cases").hidden) this.focusCell(place, this.columns.indexOf(column) + 1);
  }

  focusCell(rowIndex, cellIndex) {
    if (rowIndex >= this.body.rows.length) this.drawMore(rowIndex - this.body.rows.length + ROWS_A_PAGE);
    // The headings stick to the top, and would otherwise cover the focused row.
    this.frame.style.scrollPaddingTop = `${this.table.tHead.offsetHeight}px`;
    const button = this.body.rows[rowIndex]?.cells[cellIndex]?.firstChild;
    button?.focus({ preventScroll: true });
    button?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

/** A button that opens a case, at the reply of `column` if one is given. */
function opener(row, column, content) {
  const onclick = () => address.change({ case: row.id, reply: column?.name });
  return h("button", { tabIndex: -1, onclick }, content);
}
