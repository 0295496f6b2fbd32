// The address holds all that the reader has chosen, so that any view can be shared.

const address = {
  listeners: [],

  /** Gives the keys and values after the `#`. */
  read() {
    return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  },

  /** An empty value removes its key. With `replace`, Back does not stop at the present view. */
  change(changes, { replace = false } = {}) {
    const entries = Object.entries({ ...this.read(), ...changes }).filter(([, value]) => value);
    history[replace ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(entries)}`);
    this.announce();
  },

  /** Calls `listener` now, and after every change. */
  follow(listener) {
    this.listeners.push(listener);
    listener(this.read());
  },

  announce() {
    for (const listener of this.listeners) listener(this.read());
  },
};

addEventListener("hashchange", () => address.announce());
