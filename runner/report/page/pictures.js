// Puts a case's pictures together.

const pictureKinds = [
  { key: "graph", title: "Graph", draw: graphPicture },
  { key: "memory", title: "Live memory", draw: memoryPicture },
  { key: "timeline", title: "Timeline", draw: timelinePicture },
  { key: "tiles", title: "Tile memory", draw: tilesPicture },
  { key: "passes", title: "Pass times", draw: passesPicture },
];

const notice = (...parts) => element("p.notice", {}, ...parts);

/** Gives `nodes` to put on the page, `onShown` to call then, and the graph's `finder`. */
function drawPictures(pictures) {
  const drawn = {};
  const figures = pictureKinds
    .filter(({ key }) => pictures[key])
    .map(({ key, title, draw }) => {
      const { fault } = pictures[key];
      const { caption, tools, body } = (drawn[key] = fault ? { body: notice(fault) } : draw(pictures[key]));
      const heading = [element("h3", {}, title), element("span.muted", {}, caption), element("span.tools", {}, tools)];
      return element("figure.card", { "data-picture": key }, element("figcaption", {}, heading), body);
    });
  return {
    nodes: [
      pictures.fault && notice(`There is no graph to draw: ${pictures.fault}`),
      pictures.after && notice("These pictures show the graph after the pass ", element("code", {}, pictures.after), "."),
      element("div.pictures", {}, figures),
    ].filter(isPresent),
    onShown: drawn.graph?.onShown,
    finder: drawn.graph?.finder,
  };
}
