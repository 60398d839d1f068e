// The graph, which Graphviz has laid out, in a frame that pans and zooms.

const graphScale = { least: 0.05, readable: 0.85, natural: 1.2, most: 3, step: 1.3 };

/** Gives each of Graphviz's nodes by its name in DOT, which it keeps as a tooltip. */
function takeNodes(svg) {
  const nodes = new Map();
  for (const title of svg.querySelectorAll("title")) {
    nodes.set(title.textContent, title.parentNode);
    title.remove();
  }
  svg.querySelectorAll("[id]").forEach((node) => node.removeAttribute("id"));
  return nodes;
}

function panOnDrag(frame) {
  frame.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse" && event.buttons === 1) frame.scrollBy(-event.movementX, -event.movementY);
  });
}

function centreOn(frame, node) {
  const [outer, inner] = [frame.getBoundingClientRect(), node.getBoundingClientRect()];
  frame.scrollBy(
    inner.left + inner.width / 2 - outer.left - outer.width / 2,
    inner.top + inner.height / 2 - outer.top - outer.height / 2,
  );
}

function graphPicture({ svg: source, ops, opCount }) {
  const svg = new DOMParser().parseFromString(source, "text/html").querySelector("svg");
  const byDotName = takeNodes(svg);
  const nodes = ops.map((op) => byDotName.get(op.node));
  ops.forEach((op, index) => nodes[index].classList.add("item", op.marked ? "marked" : "plain"));
  const marked = nodes.filter((node) => node.classList.contains("marked"));

  const frame = element("div.frame", { role: "group", "aria-label": "The graph" }, svg);
  const { width, height } = svg.viewBox.baseVal;
  let scale = 1;
  function zoomTo(wanted) {
    const middle = [
      (frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth,
      (frame.scrollTop + frame.clientHeight / 2) / frame.scrollHeight,
    ];
    scale = Math.max(graphScale.least, Math.min(wanted, graphScale.most));
    svg.setAttribute("width", width * scale);
    svg.setAttribute("height", height * scale);
    frame.scrollTo(
      middle[0] * frame.scrollWidth - frame.clientWidth / 2,
      middle[1] * frame.scrollHeight - frame.clientHeight / 2,
    );
  }
  const fitting = () =>
    Math.min((frame.offsetWidth - 16) / width, (frame.offsetHeight - 16) / height, graphScale.natural);
  panOnDrag(frame);

  const { readout, pick } = explorer(frame, nodes, (index) => ops[index].text, "Point at an op, or use ← and →.");
  const part = marked.length > 0 ? "those nearest to the marked ones" : "the first to run";
  const size = ops.length < opCount ? `${ops.length} of ${counted(opCount, "op")}: ${part}` : counted(opCount, "op");
  return {
    caption: marked.length > 0 ? `${size}; ${marked.length} marked` : size,
    tools: [
      button("−", () => zoomTo(scale / graphScale.step), "Zoom out"),
      button("+", () => zoomTo(scale * graphScale.step), "Zoom in"),
      button("Fit", () => zoomTo(fitting())),
    ],
    body: [frame, readout],
    onShown() {
      zoomTo(Math.max(fitting(), graphScale.readable));
      centreOn(frame, marked[0] ?? nodes[0] ?? svg);
    },
    /** Gives a function that goes to the op, if it is drawn. */
    finder(name) {
      const index = ops.findIndex((op) => op.name === name);
      if (index < 0) return undefined;
      return () => {
        frame.focus();
        centreOn(frame, nodes[index]);
        pick(index);
      };
    },
  };
}
