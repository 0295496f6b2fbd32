// Keeps the toolbar, the grid, the open case and the Label view in step with the address.

async function explore(element) {
  const data = await readRecords(element);
  const toolbar = new Toolbar(data);
  const grid = new Grid(data);
  const dialog = new CaseDialog(data, (row, column) => grid.focusCase(row, column));
  let labelling, filters, filtered;

  address.follow((state) => {
    // Opening a case leaves the grid alone, so that closing it returns to the same place.
    const newFilters = JSON.stringify(FILTER_KEYS.map((key) => state[key]));
    if (newFilters !== filters) {
      filters = newFilters;
      filtered = filterRows(data, state);
      toolbar.show(state, filtered);
      grid.show(filtered);
    }
    if (state.view === "label" && byId("label")) {
      labelling ??= new Labelling(data);
      labelling.show(state, filtered);
    }
    dialog.show(state, filtered);
    byId("left-out-case").hidden = !state.case || data.rowsById.has(state.case);
  });

  addEventListener("keydown", (event) => {
    if (event.key !== "/" || isTyping(event) || hasModifier(event) || byId("case").open) return;
    event.preventDefault();
    address.change({ view: "cases" });
    byId("search").focus();
  });
}
