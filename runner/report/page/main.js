// Starts the page: the report of a run, or the pictures of one model.

const statuses = ["failed", "invalid", "passed", "skipped"];

function setHeadline(text, status) {
  byId("headline").textContent = visible(text);
  byId("headline").dataset.status = status;
  document.title = `${visible(text)} · graphspec`;
}

function showSummary(summary, entries) {
  const failures = summary.failed + summary.invalid;
  if (summary.interrupted) {
    setHeadline("Interrupted", "invalid");
  } else if (failures > 0) {
    setHeadline(`${formatCount(failures)} failed`, "failed");
  } else {
    setHeadline(`${formatCount(summary.passed)} passed`, summary.passed > 0 ? "passed" : "skipped");
  }
  const specs = new Set(entries.map(({ spec }) => spec)).size;
  const runtime = summary.onnxruntime_version ? `, with ONNX Runtime ${summary.onnxruntime_version}` : "";
  byId("totals").textContent =
    `${counted(entries.length, "case")} from ${counted(specs, "spec")} in ${formatSeconds(summary.seconds)}${runtime}`;
  const present = statuses.filter((status) => summary[status] > 0);
  byId("proportions").append(
    ...present.map((status) => element("i", { "data-status": status, style: `flex-grow: ${summary[status]}` })),
  );
  const choice = (value, text) =>
    element(
      "label",
      { "data-status": value },
      element("input", { type: "radio", name: "status", value: value || "all", checked: !value }),
      text,
    );
  byId("filters").append(
    choice("", "All"),
    ...present.map((status) => choice(status, `${formatCount(summary[status])} ${status}`)),
  );
}

function listenForKeys(list) {
  const search = byId("search");
  const anywhere = {
    "/": () => search.select(),
    j: () => list.move(1),
    k: () => list.move(-1),
    n: () => list.nextFailure(),
    Escape: () => byId("list").focus(),
  };
  const inSearch = {
    ArrowDown: () => list.move(1),
    ArrowUp: () => list.move(-1),
    Enter: () => byId("detail").focus(),
  };
  const inList = {
    ...anywhere,
    ...inSearch,
    PageDown: () => list.move(list.rowsInView),
    PageUp: () => list.move(-list.rowsInView),
    Home: () => list.move(-Infinity),
    End: () => list.move(Infinity),
  };
  document.addEventListener("keydown", (event) => {
    const { target, key, ctrlKey, metaKey, altKey } = event;
    const keys = target === search ? inSearch : [byId("list"), document.body].includes(target) ? inList : anywhere;
    if (keys[key] && !ctrlKey && !metaKey && !altKey) {
      event.preventDefault();
      keys[key]();
    }
  });
}

function showRun({ results, pictures, budget }) {
  const entries = results.cases;
  entries.forEach((entry, position) => (entry.position = position));
  showSummary(results.summary, entries);

  // The address names the case, so that a link can lead to it.
  const addressed = () => entries.find(({ name }) => location.hash === `#${encodeURIComponent(name)}`);
  const list = new CaseList(entries, (entry) => {
    if (entry) {
      showCase(byId("detail"), entry, pictures[entry.position], budget);
      history.replaceState(null, "", `#${encodeURIComponent(entry.name)}`);
    } else {
      byId("detail").replaceChildren(notice("No case matches."));
    }
  });
  function filter(wanted) {
    const status = document.querySelector("#filters :checked").value;
    list.filter({ query: byId("search").value, status: status !== "all" && status, order: byId("order").value }, wanted);
  }
  byId("cases").addEventListener("input", () => filter());
  window.addEventListener("hashchange", () => filter(addressed()));
  filter(addressed());
  listenForKeys(list);
}

function showModel({ model, pictures }) {
  byId("cases").remove();
  setHeadline(model, "");
  const drawn = drawPictures(pictures);
  byId("detail").replaceChildren(element("article", {}, drawn.nodes));
  drawn.onShown?.();
}

byId("theme").addEventListener("click", () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});

const data = JSON.parse(byId("data").textContent);
(data.results ? showRun : showModel)(data);
