// The theme, the tabs and the choice of plot. This file comes last, and starts the page.

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/** Keeps a group of controls, and the panel of each, in step with one key of the address. */
function switchPanels(key, controls, panelOf, markChosen) {
  const valueOf = (control) => control.dataset[key];
  for (const control of controls) {
    control.onclick = (event) => {
      if (hasModifier(event)) return;
      event.preventDefault();
      address.change({ [key]: valueOf(control), case: "" });
    };
  }
  address.follow((state) => {
    const chosen = controls.find((control) => valueOf(control) === state[key]) ?? controls[0];
    for (const control of controls) {
      markChosen(control, control === chosen);
      panelOf(valueOf(control)).hidden = control !== chosen;
    }
  });
}

byId("theme").onclick = switchTheme;
switchPanels("view", [...document.querySelectorAll("nav a")], byId, (tab, isChosen) => {
  tab.ariaCurrent = isChosen ? "page" : null;
});
switchPanels(
  "plot",
  [...document.querySelectorAll("button[data-plot]")],
  (name) => document.querySelector(`figure[data-plot=${name}]`),
  (button, isChosen) => (button.ariaPressed = isChosen),
);
for (const table of document.querySelectorAll(".figures, .ranking")) makeSortable(table);
if (byId("records")) {
  explore(byId("records")).catch((error) => {
    byId("tally").textContent = "The cases cannot be shown: the file is damaged, or the browser is from before 2024.";
    throw error;
  });
}
