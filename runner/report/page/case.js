// One case: its failures, the command that reruns it, and its pictures.

const firstDiffLines = 400;

function diffLine(line, index) {
  const kind = index < 2 ? "file" : ({ "+": "added", "-": "removed", "@": "hunk" }[line[0]] ?? "same");
  return element(`span.${kind}`, {}, `${line}\n`);
}

function diffView(diff) {
  const lines = diff.replace(/\n$/, "").split("\n");
  const view = element("pre.diff", { tabindex: 0 }, lines.slice(0, firstDiffLines).map(diffLine));
  const showAll = button(`Show all ${formatCount(lines.length)} lines`, () => {
    const whole = element("pre.diff", { tabindex: 0 }, lines.map(diffLine));
    view.replaceWith(whole);
    showAll.remove();
    whole.focus({ preventScroll: true });
  });
  return [view, lines.length > firstDiffLines && showAll];
}

/** The spec's line, with a highlight where the terminal has carets. */
function excerptView({ line, excerpt, carets }) {
  const letters = [...excerpt];
  const start = carets.indexOf("^");
  const part = (from, to) => letters.slice(from, to).join("");
  return element(
    "pre.excerpt",
    {},
    element("span.gutter", {}, line),
    part(0, start),
    element("mark", {}, part(start, carets.length) || " "),
    part(carets.length),
  );
}

function noteView({ label, text, op }, finder) {
  const find = op && finder?.(op);
  return [element("dt", {}, label), element("dd", {}, text, find && button("Show in graph", find))];
}

function failureView(failure, finder) {
  const { message, file, line, column, notes, diff } = failure;
  return element(
    "section.card.failure",
    {},
    element("div.summary", {}, element("h3", {}, message), file && element("code.muted", {}, `${file}:${line}:${column}`)),
    file && excerptView(failure),
    notes && element("dl.notes", {}, notes.flatMap((note) => noteView(note, finder))),
    diff && diffView(diff),
  );
}

function commandView(command) {
  const code = element("code", {}, command);
  const copy = button("Copy", () => {
    // The selection is there for a browser that keeps its clipboard from local files.
    getSelection().selectAllChildren(code);
    navigator.clipboard?.writeText(command).then(() => (copy.textContent = "Copied"), () => {});
  });
  return element("div.command", {}, element("span.muted", {}, "Rerun"), code, copy);
}

function whyNoPictures(entry, budget) {
  if (entry.status === "invalid" || entry.status === "skipped") return undefined;
  if (/\[fails_without=[^\]]*\]$/.test(entry.name)) return notice("The spec's own cases have the pictures.");
  return notice(
    `This case has no pictures. A report draws up to ${counted(budget, "case")}: failed ones first, ` +
      "and passing ones if they all fit. To draw it, test it alone with ",
    element("code", {}, "--filter"),
    " and ",
    element("code", {}, "--html"),
    ", or raise ",
    element("code", {}, "--pictures"),
    ".",
  );
}

function showCase(pane, entry, pictures, budget) {
  const drawn = pictures && drawPictures(pictures);
  const facts = [entry.spec, entry.seconds > 0 && formatSeconds(entry.seconds)].filter(isPresent);
  pane.replaceChildren(
    element(
      "article",
      { "data-status": entry.status },
      element("div.title", {}, element("span.badge", {}, entry.status), element("h2", {}, entry.name)),
      element("p.facts.muted", {}, facts.join(" · ")),
      entry.reason && notice(entry.status === "skipped" ? "Skipped: " : "Expected to fail: ", entry.reason),
      entry.failures?.map((failure) => failureView(failure, drawn?.finder)),
      entry.rerun && commandView(entry.rerun),
      drawn ? drawn.nodes : whyNoPictures(entry, budget),
    ),
  );
  pane.scrollTop = 0;
  drawn?.onShown?.();
}
