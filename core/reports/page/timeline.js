// Memory over a step, stacked by tensor, with the peak marked.

const TIMELINE_TOP = 22;
const TIMELINE_BOTTOM = 290;
const TIMELINE_LEFT = 76;
const MOST_COLUMNS = 600;

// Where instructions outnumber columns, the column that holds the peak shows the peak.
function columnsOf(from, to, peak) {
  const stride = Math.ceil((to - from) / MOST_COLUMNS);
  const columns = [];
  for (let start = from; start < to; start += stride) {
    const end = Math.min(start + stride, to);
    columns.push({ start, end, shown: start <= peak && peak < end ? peak : start, stacked: 0 });
  }
  return columns;
}

// Lays the tensor on what is stacked so far. Returns its outline, or "" if it is in no column.
function stack(tensor, columns, x, y) {
  const runs = [];
  for (const column of columns) {
    if (column.shown < tensor.first || column.shown > tensor.last) continue;
    if (runs.at(-1)?.base === column.stacked) runs.at(-1).end = column.end;
    else runs.push({ start: column.start, end: column.end, base: column.stacked });
    column.stacked += Number(tensor.bytes);
  }
  const point = (at, bytes) => `${x(at).toFixed(1)} ${y(bytes).toFixed(1)}`;
  const edge = (lift) => runs.flatMap((run) => [point(run.start, run.base + lift), point(run.end, run.base + lift)]);
  return runs.length ? `M${[...edge(0), ...edge(Number(tensor.bytes)).reverse()].join("L")}Z` : "";
}

function tensorLines(tensor) {
  return [
    `${tensor.name} ${tensor.type}`,
    exactBytes(tensor.bytes),
    kindOf(tensor).name,
    `Live from instruction ${tensor.first} to ${tensor.last}`,
  ];
}

function peakShapes(step, from, to, x, y) {
  if (step.peak_instruction < from || step.peak_instruction >= to) return [];
  const at = x(step.peak_instruction + 0.5);
  const anchor = at > 0.85 * WIDTH ? "end" : at < 0.2 * WIDTH ? "start" : "middle";
  return [
    svg("path", { class: "mark", d: `M${at} ${y(0)}V${TIMELINE_TOP - 6}` }),
    svg("text", { id: "peak", class: "alarm", x: at, y: 12, "text-anchor": anchor },
      `peak: ${step.lower_bound ? "at least " : ""}${formatBytes(step.peak_bytes)}`),
  ];
}

function timeline(step) {
  // The longest-lived go to the bottom, where they stay level.
  const tensors = [...step.tensors].sort((a, b) => b.last - b.first - (a.last - a.first) || a.first - b.first);
  const y = (bytes) => TIMELINE_BOTTOM - (bytes / step.peak_bytes) * (TIMELINE_BOTTOM - TIMELINE_TOP);
  const gridLine = (share) => [
    svg("path", { class: "axis", d: `M${TIMELINE_LEFT} ${y(share * step.peak_bytes)}H${WIDTH}` }),
    svg("text", { x: TIMELINE_LEFT - 6, y: y(share * step.peak_bytes) + 4, "text-anchor": "end" },
      formatBytes(share * step.peak_bytes)),
  ];
  const draw = (from, to, x) => {
    const columns = columnsOf(from, to, step.peak_instruction);
    const band = (tensor, index) => {
      const outline = stack(tensor, columns, x, y);
      return outline && described(svg("path", { d: outline, fill: colourOf(tensor, index) }), tensorLines(tensor));
    };
    return [
      ...[0, 0.25, 0.5, 0.75, 1].flatMap(gridLine),
      ...tensors.map(band),
      ...peakShapes(step, from, to, x, y),
      ...bottomAxis(from, to, x, TIMELINE_BOTTOM + 14, (at) => (at === from ? `instruction ${at}` : `${at}`)),
    ];
  };
  return [
    zoomableChart({
      label: "Memory over the step, stacked by tensor",
      extent: step.instruction_count,
      least: 4,
      height: TIMELINE_BOTTOM + 20,
      left: TIMELINE_LEFT,
      draw,
    }),
    legend(tensors),
    step.omitted_tensor_count && html("small", {}, `The ${formatCount(step.omitted_tensor_count)} smallest tensors are not drawn.`),
  ];
}
