// The list of cases. Only the rows in view exist, so its length costs nothing.

const rowHeight = 46;
const statusSymbols = { failed: "✕", invalid: "!", passed: "✓", skipped: "–" };
const isFailure = ({ status }) => status === "failed" || status === "invalid";

const orders = {
  failures: (a, b) => isFailure(b) - isFailure(a),
  run: () => 0,
  slowest: (a, b) => b.seconds - a.seconds,
};

function searchText(entry) {
  const messages = (entry.failures ?? []).flatMap(({ message, notes = [] }) => [message, ...notes.map((n) => n.text)]);
  return (entry.searchText ??= [entry.name, entry.reason, ...messages].join("\n").toLowerCase());
}

/** "specs/a/b[n=1]" as "b[n=1]" and "specs/a". */
function splitName({ name, spec }) {
  const folder = spec.slice(0, spec.lastIndexOf("/") + 1);
  return name.startsWith(folder) ? [name.slice(folder.length), folder.slice(0, -1)] : [name, ""];
}

class CaseList {
  #entries;
  #onSelect;
  #box = byId("list");
  #shown = [];
  #selected;

  /** Each entry has its `position` in the run. `onSelect` gets one, or nothing if none is shown. */
  constructor(entries, onSelect) {
    this.#entries = entries;
    this.#onSelect = onSelect;
    this.#box.addEventListener("scroll", () => this.#render());
    new ResizeObserver(() => this.#render()).observe(this.#box);
    this.#box.addEventListener("click", ({ target }) => {
      const row = target.closest("[role=option]");
      if (row) this.select(entries[row.dataset.position]);
    });
  }

  /** Shows the entries that have the status, if one is given, and every word of the query. */
  filter({ query, status, order }, wanted = this.#selected) {
    const words = query.toLowerCase().split(/\s+/).filter(isPresent);
    this.#shown = this.#entries
      .filter((entry) => (!status || entry.status === status) && words.every((word) => searchText(entry).includes(word)))
      .sort(orders[order]);
    byId("rows").style.height = `${this.#shown.length * rowHeight}px`;
    byId("shown").textContent = `${formatCount(this.#shown.length)} of ${formatCount(this.#entries.length)}`;
    this.#box.scrollTop = 0;
    this.select(this.#shown.includes(wanted) ? wanted : this.#shown[0]);
  }

  select(entry) {
    const top = this.#shown.indexOf(entry) * rowHeight;
    const box = this.#box;
    box.scrollTop = Math.min(top, Math.max(box.scrollTop, top + rowHeight - box.clientHeight));
    if (entry !== this.#selected || !entry) this.#onSelect(entry);
    this.#selected = entry;
    this.#render();
  }

  move(rows) {
    const index = this.#shown.indexOf(this.#selected) + rows;
    this.select(this.#shown[Math.max(0, Math.min(index, this.#shown.length - 1))]);
  }

  get rowsInView() {
    return Math.floor(this.#box.clientHeight / rowHeight);
  }

  nextFailure() {
    const later = this.#shown.slice(this.#shown.indexOf(this.#selected) + 1);
    this.select(later.find(isFailure) ?? this.#shown.find(isFailure) ?? this.#selected);
  }

  #row(entry, index) {
    const [name, folder] = splitName(entry);
    const attributes = {
      id: `case-${entry.position}`,
      role: "option",
      title: entry.name,
      style: `top: ${index * rowHeight}px; height: ${rowHeight}px`,
      "aria-selected": String(entry === this.#selected),
      "aria-posinset": index + 1,
      "aria-setsize": this.#shown.length,
      "data-position": entry.position,
      "data-status": entry.status,
    };
    return element(
      "div",
      attributes,
      element("span.symbol", { role: "img", "aria-label": entry.status }, statusSymbols[entry.status]),
      element("span.name", {}, name),
      element("span.time.muted", {}, entry.seconds > 0 && formatSeconds(entry.seconds)),
      element("span.more.muted", {}, entry.failures?.[0].message ?? entry.reason ?? folder),
    );
  }

  #render() {
    const first = Math.max(0, Math.floor(this.#box.scrollTop / rowHeight) - this.rowsInView);
    const near = this.#shown.slice(first, first + 3 * this.rowsInView + 2);
    byId("rows").replaceChildren(...near.map((entry, offset) => this.#row(entry, first + offset)));
    this.#box.setAttribute("aria-activedescendant", near.includes(this.#selected) ? `case-${this.#selected.position}` : "");
  }
}
