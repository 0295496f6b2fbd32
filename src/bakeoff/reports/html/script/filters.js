// Decides which cases and columns the address asks for.

const FILTER_KEYS = ["show", "arm", "other", "ahead", "tag", "q", "check", "missed", "extra"];

/** The choices of `show`. Each test takes a row and what `askedColumns` gives. */
const SHOWS = {
  all: { label: "All", test: () => true },
  failures: { label: "Failures", test: anyCell((cell) => cell.share < 1) },
  errors: { label: "Errors", test: anyCell((cell) => cell.errors) },
  flaky: { label: "Flaky", test: anyCell((cell) => cell.status === "flaky") },
  changes: { label: "Changes", test: hasChanged },
  disagreements: { label: "Disagreements", test: (row, asked) => isAhead(row, asked) || isBehind(row, asked) },
};

function anyCell(test) {
  return (row, { ours }) => ours.some(({ number }) => row.cells[number] && test(row.cells[number]));
}

function hasChanged(row, { arm }) {
  return row.changes.some((change) => !arm || change.column === arm.number);
}

function isAhead(row, { ours, theirs }) {
  return ours.some((a) => theirs.some((b) => lead(row, a, b) > 0));
}

function isBehind(row, { ours, theirs }) {
  return ours !== theirs && isAhead(row, { ours: theirs, theirs: ours });
}

/**
 * How much better column `a` did than `b` on a case: by the page's metric, or else by the share of
 * trials passed, or else before the pairwise judge. An error takes no side, and gives NaN.
 */
function lead(row, a, b) {
  const first = row.cells[a.number];
  const second = row.cells[b.number];
  const gap = first?.merit - second?.merit || first?.share - second?.share;
  if (gap || !a.rival) return gap;
  // The judge may weigh one reply differently on two occasions, which sets no two arms apart.
  const theirs = trialsOf(row, b);
  const gaveTheSame = trialsOf(row, a).every((reply, place) => reply.output === theirs[place]?.output);
  return gaveTheSame ? 0 : duelMargin(row, a) - duelMargin(row, b);
}

/** The mean result of a column against the pairwise judge's reference arm, from -1 to 1. */
function duelMargin(row, column) {
  if (column.arm === column.rival) return 0;
  const duels = trialsOf(row, column).filter((reply) => reply.duel !== undefined);
  return duels.reduce((sum, reply) => sum + reply.duel, 0) / duels.length;
}

/** Whether a check took one class for another. The class tables link to this filter. */
function hasConfusion(row, { ours }, { check: name, missed, extra }) {
  const fits = (check) =>
    check.name === name && (!missed || check.missed?.includes(missed)) && (!extra || check.extra?.includes(extra));
  return ours.some((column) => trialsOf(row, column).some((reply) => reply.checks?.some(fits)));
}

/** The chosen `arm` and its `other`, if any, and the columns that they stand for. */
function askedColumns({ columns, columnNamed }, state) {
  let arm = columnNamed(state.arm);
  let other;
  if (state.show === "disagreements" && columns.length === 2) {
    arm ??= columns[0];
    other = columns.find((column) => column !== arm);
  } else if (state.show === "disagreements" && arm && state.other !== arm.name) {
    other = columnNamed(state.other);
  }
  return { arm, other, ours: arm ? [arm] : columns, theirs: other ? [other] : columns };
}

/** The chosen arm comes first, beside what it is held against, so that a narrow screen shows it. */
function columnsToShow({ columns }, { arm, other }) {
  if (other) return [arm, other];
  const isFirst = (column) => arm && (column === arm || column.name === arm.before);
  return [...columns.filter(isFirst), ...columns.filter((column) => !isFirst(column))];
}

/**
 * Gives the `rows` and `columns` to show. For the toolbar it also gives the rows that each choice
 * of `show` would keep (`matches`), and those of each side of a disagreement (`directions`).
 */
function filterRows(data, state) {
  const show = Object.hasOwn(SHOWS, state.show) ? state.show : "all";
  const asked = askedColumns(data, state);
  const columns = columnsToShow(data, asked);
  const search = Search.for(state.q);
  const found = data.rows.filter(
    (row) =>
      (!state.tag || row.tags.includes(state.tag)) &&
      (!state.check || hasConfusion(row, asked, state)) &&
      (!search || search.matches(row, columns)),
  );
  // A pair is chosen for its disagreements alone, so the other counts do not depend on it.
  const alone = askedColumns(data, { arm: state.arm });
  const matches = {};
  for (const [name, { test }] of Object.entries(SHOWS)) {
    matches[name] = found.filter((row) => test(row, name === show ? asked : alone));
  }
  let rows = matches[show];
  let directions;
  if (show === "disagreements" && asked.arm) {
    directions = new Map([
      ["arm", rows.filter((row) => isAhead(row, asked))],
      ["other", rows.filter((row) => isBehind(row, asked))],
    ]);
    rows = directions.get(state.ahead) ?? rows;
  }
  return { rows, columns, matches, directions, show, search, arm: asked.arm, other: asked.other };
}
