// Building elements and formatting numbers. Users' text reaches the page only as text nodes.

const byId = (id) => document.getElementById(id);
const isPresent = (value) => value !== undefined && value !== null && value !== false && value !== "";

/** Control characters become their symbols, and direction overrides cannot reorder a line. */
function visible(text) {
  return String(text)
    .replace(/[\x00-\x08\x0b-\x1f]/g, (letter) => String.fromCharCode(0x2400 + letter.charCodeAt(0)))
    .replace(/[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, "\ufffd");
}

/** `element("p.note", {title: "..."}, child, ...)`. Absent attributes and children are left out. */
function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      node.addEventListener(name.slice(2), value);
    } else if (isPresent(value)) {
      node.setAttribute(name, visible(value));
    }
  }
  for (const child of children.flat().filter(isPresent)) {
    node.append(child instanceof Node ? child : visible(child));
  }
  return node;
}

const button = (text, onclick, label) => element("button", { type: "button", onclick, "aria-label": label }, text);
const percent = (part, whole) => `${whole > 0 ? (100 * part) / whole : 0}%`;

const wholeNumbers = new Intl.NumberFormat("en");
const formatCount = (count) => wholeNumbers.format(count);
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const threeDigits = (value) => Number(value.toPrecision(3));

function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${power === 0 ? bytes : threeDigits(bytes / 1024 ** power)} ${units[power]}`;
}

function formatSeconds(seconds) {
  if (seconds >= 1) return `${threeDigits(seconds)} s`;
  return seconds >= 1e-3 ? `${threeDigits(seconds * 1e3)} ms` : `${Math.round(seconds * 1e6)} µs`;
}

/**
 * Lets the pointer and the arrow keys pick among a picture's items. Gives a line that says what
 * `describe(index)` says of the picked one, and a function that picks.
 */
function explorer(area, items, describe, resting) {
  const readout = element("p.readout", { "aria-live": "polite" }, resting);
  const indices = new Map(items.map((item, index) => [item, index]));
  let picked = -1;
  function pick(index) {
    items[picked]?.classList.remove("picked");
    picked = index;
    items[picked]?.classList.add("picked");
    readout.textContent = visible(picked < 0 ? resting : describe(picked));
  }
  area.tabIndex = 0;
  area.addEventListener("pointerover", ({ target }) => pick(indices.get(target.closest(".item")) ?? -1));
  area.addEventListener("pointerleave", () => pick(-1));
  area.addEventListener("blur", () => pick(-1));
  area.addEventListener("keydown", (event) => {
    const last = items.length - 1;
    const next = { ArrowLeft: picked - 1, ArrowRight: picked + 1, Home: 0, End: last }[event.key];
    if (next !== undefined && last >= 0) {
      event.preventDefault();
      pick(Math.max(0, Math.min(next, last)));
      items[picked].scrollIntoView({ block: "nearest", inline: "nearest" });
    }
  });
  return { readout, pick };
}
