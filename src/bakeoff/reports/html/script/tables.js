// Sorts a table of figures by the column whose heading the reader presses.

const FIGURE = /^[<>]?([+-]?)\$?([\d,]*\.?\d+(?:e[+-]?\d+)?)( s\b|\/[\d,]+)?/;
const collator = new Intl.Collator("en", { numeric: true });

/** The number that a cell such as `$1,200`, `+3.5`, `1.2 s` or `7/20` starts with, or NaN. */
function figureIn(text) {
  const match = FIGURE.exec(text);
  if (!match) return NaN;
  const [, sign, digits, unit = ""] = match;
  const toNumber = (written) => Number(written.replaceAll(",", ""));
  const number = toNumber(sign + digits);
  if (unit === " s") return number * 1000; // Shorter times are written in milliseconds.
  return unit ? number / toNumber(unit.slice(1)) : number;
}

/** Compares rows by one column. Cells with no figure go last, whichever the direction. */
function rowOrder(heading, direction) {
  const textOf = (row) => {
    const cell = row.cells[heading.cellIndex];
    return (cell.querySelector(".sorted-by") ?? cell).textContent.trim();
  };
  if (heading.matches(".wordy")) return (a, b) => direction * collator.compare(textOf(a), textOf(b));
  return (a, b) => {
    const [x, y] = [a, b].map((row) => figureIn(textOf(row)));
    return Number.isNaN(x) - Number.isNaN(y) || direction * (x - y) || 0;
  };
}

/** A nested row, such as an arm under a check, stays under the row that it belongs to. */
function sortRows(body, rows, order) {
  const groups = [];
  for (const row of rows) {
    if (row.matches(".nested") && groups.length) groups.at(-1).nested.push(row);
    else groups.push({ head: row, nested: [] });
  }
  groups.sort((a, b) => order(a.head, b.head));
  for (const { head, nested } of groups) body.append(head, ...nested.sort(order));
}

/** One press sorts upwards, a second downwards, and a third brings back the first order. */
function makeSortable(table) {
  const [body] = table.tBodies;
  const rows = [...body.rows];
  if (rows.length < 2) return;
  const headings = [...table.querySelectorAll("thead th")];
  for (const heading of headings) {
    const onclick = () => {
      const next = { null: "ascending", ascending: "descending", descending: null }[heading.ariaSort];
      for (const each of headings) each.ariaSort = each === heading ? next : null;
      sortRows(body, rows, next ? rowOrder(heading, next === "ascending" ? 1 : -1) : () => 0);
    };
    heading.append(h("button.sort", { onclick, title: "Sort by this column" }, [...heading.childNodes]));
  }
}
