// The controls above the grid. Each writes to the address, and is redrawn from it.

class Toolbar {
  constructor(data) {
    this.data = data;
    this.unfiltered = filterRows(data, {}).matches;
    for (const [name, { label }] of Object.entries(SHOWS)) {
      const onclick = () => address.change({ show: name === "all" ? "" : name, ahead: "" });
      byId("show").append(h("button", { name, onclick }, label, " ", h("span.count")));
    }
    const arms = data.columns.map((column) => column.name);
    const tags = [...new Set(data.rows.flatMap((row) => row.tags))].sort();
    this.offer("arm", "Any arm", arms);
    this.offer("other", "against any other", arms, (name) => `against ${name}`);
    this.offer("tag", "Any tag", tags);
    byId("arm").hidden = arms.length < 2;
    byId("tag").hidden = !tags.length;
    byId("search").oninput = ({ target }) => address.change({ q: target.value }, { replace: true });
    byId("confusion").onclick = () => address.change({ check: "", missed: "", extra: "" });
    for (const button of byId("directions").children) {
      button.onclick = () => address.change({ ahead: button.name });
    }
  }

  /** Fills the list whose id is `key`, and ties it to that key of the address. */
  offer(key, anything, values, label = (value) => value) {
    byId(key).append(option("", anything));
    for (const value of values) byId(key).append(option(value, label(value)));
    byId(key).onchange = ({ target }) => address.change({ [key]: target.value });
  }

  show(state, filtered) {
    const { rows, matches, show, arm, other } = filtered;
    for (const button of byId("show").children) {
      button.ariaPressed = button.name === show;
      button.hidden = button.name !== show && !this.unfiltered[button.name].length;
      button.lastChild.textContent = formatCount(matches[button.name].length);
    }
    byId("arm").value = arm?.name ?? "";
    byId("other").value = other?.name ?? "";
    byId("other").hidden = show !== "disagreements" || !arm || this.data.columns.length <= 2;
    byId("tag").value = state.tag ?? "";
    // Setting the value that it already has would move the cursor.
    if (byId("search").value !== (state.q ?? "")) byId("search").value = state.q ?? "";
    this.showDirections(state, filtered);
    this.showConfusion(state);

    const tally = `Showing ${formatCount(rows.length)} of ${formatCount(this.data.rows.length)}`;
    byId("tally").textContent = rows.length ? tally : "No case matches.";
    const savable = rows.filter((row) => row.latest);
    byId("save-cases").hidden = !savable.length;
    byId("save-cases").textContent = `Save ${counted(savable.length, "case")}`;
    byId("save-cases").onclick = () => saveCases(savable);
  }

  showDirections(state, { directions, matches, arm, other }) {
    byId("directions").hidden = !directions;
    if (!directions) return;
    const labels = { "": "Either way", arm: `${arm.name} did better`, other: `${other?.name ?? "Another"} did better` };
    const chosen = directions.has(state.ahead) ? state.ahead : "";
    for (const button of byId("directions").children) {
      const rows = directions.get(button.name) ?? matches.disagreements;
      button.replaceChildren(h("span", labels[button.name]), " ", h("span.count", formatCount(rows.length)));
      button.ariaPressed = button.name === chosen;
    }
  }

  showConfusion({ check, missed, extra }) {
    byId("confusion").hidden = !check;
    const sides = [missed && `expected ${missed}`, extra && `found ${extra}`].filter(Boolean);
    byId("confusion").replaceChildren(h("span", `${check}: ${sides.join(", ")}`), " ×");
  }
}
