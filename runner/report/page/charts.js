// The pictures beside the graph. Each gives a caption and a body.

const seriesColours = 6;
const chartArea = (selector, label, ...children) =>
  element(selector, { role: "group", "aria-label": label }, ...children);
const axis = (...labels) => element("div.axis", {}, labels.map((label) => element("span", {}, label)));

function memoryPicture({ steps, peak, bars }) {
  const items = bars.map(({ bytes, marked }) =>
    element(marked ? "div.item.marked" : "div.item", { style: `--size: ${percent(bytes, peak)}` }),
  );
  const area = chartArea(bars.length > 80 ? "div.bars.dense" : "div.bars", "Live bytes at each step", items);
  const describe = ({ step, op, bytes }) => `step ${step}, ${op}: ${counted(bytes, "byte")}`;
  const fullest = bars.find(({ bytes }) => bytes === peak) ?? bars[0];
  const { readout } = explorer(area, items, (index) => describe(bars[index]), `peak at ${describe(fullest)}`);
  return {
    caption: `peak ${formatBytes(peak)}`,
    body: [area, axis("step 0", steps > 1 && `step ${formatCount(steps - 1)}`), readout],
  };
}

function tilesPicture({ tiles, tilesPerCell, ipus, peak, fullest }) {
  const cellCount = Math.ceil(tiles / tilesPerCell);
  const columns = Math.min(cellCount, cellCount > 256 ? 64 : 16);
  const cells = [];
  const grids = ipus.map((bytesByCell, ipu) => {
    const items = Array.from({ length: cellCount }, (_, cell) => {
      const bytes = bytesByCell[cell] ?? 0;
      const item = bytes > 0 ? element("i.item", { style: `--heat: ${percent(bytes, peak)}` }) : element("i");
      if (bytes > 0) cells.push({ item, ipu, tile: cell * tilesPerCell, bytes });
      return item;
    });
    const grid = element("div.grid", { style: `--columns: ${columns}` }, items);
    return element("div", {}, ipus.length > 1 && element("span.muted", {}, `IPU ${ipu}`), grid);
  });
  function describe(index) {
    const { ipu, tile, bytes } = cells[index];
    const last = Math.min(tile + tilesPerCell, tiles) - 1;
    const which = last > tile ? `the fullest of tiles ${tile} to ${last}` : `tile ${tile}`;
    return `${which} of IPU ${ipu} holds up to ${counted(bytes, "byte")}`;
  }
  const area = chartArea("div.ipus", "The most bytes on each tile", grids);
  const { readout } = explorer(area, cells.map(({ item }) => item), describe, fullest);
  return {
    caption: `${counted(tiles, "tile")}${ipus.length > 1 ? " on each IPU" : ""}`,
    tools: [element("span.scale.muted", {}, "0", element("i"), formatBytes(peak))],
    body: [area, readout],
  };
}

function timelinePicture({ title, unit, lanes }) {
  const spans = lanes.flatMap((lane) => lane.spans);
  const total = spans.reduce((latest, span) => Math.max(latest, span.end), 0);
  const items = new Map();
  for (const span of spans) {
    const style = `left: ${percent(span.start, total)}; width: ${percent(span.end - span.start, total)};
                   --colour: var(--series-${span.series % seriesColours})`;
    items.set(span, element(span.marked ? "div.item.marked" : "div.item", { style }, element("span", {}, span.label)));
  }
  const rows = lanes.flatMap((lane) => [
    element("span.muted", {}, lane.name),
    element("div.track", {}, lane.spans.map((span) => items.get(span))),
  ]);
  const area = chartArea("div.lanes", title, rows, element("span"), axis("0", counted(total, unit)));
  function describe(index) {
    const { detail, start, end } = spans[index];
    return `${detail}; ${counted(end - start, unit)} from ${formatCount(start)}`;
  }
  const { readout } = explorer(area, [...items.values()], describe, "Point at a span, or use ← and →.");
  return { caption: title, body: [area, readout] };
}

function passesPicture(passes) {
  const longest = Math.max(...passes.map(({ seconds }) => seconds));
  const total = passes.reduce((sum, { seconds }) => sum + seconds, 0);
  const rows = passes.map(({ name, seconds, changed }) =>
    element(
      changed ? "li.changed" : "li",
      {},
      element("span", {}, name),
      element("i", { style: `width: ${percent(seconds, longest)}` }),
      element("span.muted", {}, formatSeconds(seconds)),
    ),
  );
  return {
    caption: `${formatSeconds(total)} in all; grey passes changed nothing`,
    body: [element("ol.passes", {}, rows)],
  };
}
