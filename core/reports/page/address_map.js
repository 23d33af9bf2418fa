// The heap from its first byte to its limit, and the refused request to the same scale.

const MAP_TOP = 22;
const MAP_HEIGHT = 64;

const paddingOf = (chunk) => (chunk.requested_bytes ? chunk.bytes - chunk.requested_bytes : 0);

function chunkLines(chunk) {
  const title = chunk.in_use ? chunk.name || (chunk.count ? `${chunk.count} buffers` : "In use") : "Hole";
  return [
    title,
    exactBytes(chunk.bytes),
    chunk.owner && `${chunk.owner}: ${kindOf(chunk).name}${chunk.pinned ? ", pinned" : ""}`,
    paddingOf(chunk) && `Padding: ${exactBytes(paddingOf(chunk))}`,
    `At offset ${formatCount(chunk.offset)}`,
    chunk.inferred && "Inferred, not read from the log",
  ];
}

// A buffer stays visible however small it is, so the small ones are drawn last.
function chunkShapes(chunks, from, to, x) {
  const box = (start, end, colour, least) =>
    svg("rect", { x: x(start), y: MAP_TOP, width: Math.max(x(end) - x(start), least), height: MAP_HEIGHT, fill: colour });
  return chunks
    .map((chunk, index) => ({ chunk, index }))
    .filter(({ chunk }) => chunk.offset < to && chunk.offset + chunk.bytes > from)
    .sort((a, b) => a.chunk.in_use - b.chunk.in_use || b.chunk.bytes - a.chunk.bytes)
    .flatMap(({ chunk, index }) => {
      const [start, end] = [Math.max(chunk.offset, from), Math.min(chunk.offset + chunk.bytes, to)];
      const shapes = [chunk.in_use ? box(start, end, colourOf(chunk, index), 1.5) : box(start, end, HOLE, 0)];
      const padded = Math.max(chunk.offset + chunk.bytes - paddingOf(chunk), start);
      if (x(end) - x(padded) > 0.5) shapes.push(box(padded, end, PADDING, 0));
      return shapes.map((shape) => described(shape, chunkLines(chunk)));
    });
}

// Drawn over the largest hole, to show by how much it misses.
function requestShapes(report, x) {
  const hole = report.chunks.find((chunk) => !chunk.in_use && chunk.bytes === report.largest_hole_bytes);
  if (!report.refused?.bytes || !hole) return [];
  const start = Math.max(0, x(hole.offset));
  const end = Math.min(WIDTH, x(hole.offset + Number(report.refused.bytes)));
  if (end <= start) return [];
  const late = start > WIDTH / 2;
  return [
    svg("path", { class: "mark", d: `M${start} ${MAP_TOP + MAP_HEIGHT}V${MAP_TOP - 5}H${end}V${MAP_TOP + MAP_HEIGHT}` }),
    svg("text", { class: "alarm", x: late ? end : start, y: 12, "text-anchor": late ? "end" : "start" },
      `refused: ${formatBytes(report.refused.bytes)}`),
  ];
}

function addressMap(report) {
  const last = report.chunks.at(-1);
  const chart = zoomableChart({
    label: "The heap by address",
    extent: Math.max(last.offset + last.bytes, report.limit_bytes),
    least: 1024,
    height: MAP_TOP + MAP_HEIGHT + 20,
    left: 0,
    draw: (from, to, x) => [
      ...chunkShapes(report.chunks, from, to, x),
      ...requestShapes(report, x),
      ...bottomAxis(from, to, x, MAP_TOP + MAP_HEIGHT + 14, formatBytes),
    ],
  });
  const extra = [["hole", HOLE], ...(report.padding_bytes > last.offset / WIDTH ? [["padding", PADDING]] : [])];
  return [chart, legend(report.chunks.filter((chunk) => chunk.in_use), extra)];
}
