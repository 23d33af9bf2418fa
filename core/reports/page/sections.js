// Puts the page together from the report.

const ZOOM_HINT = "Hover for details, drag to zoom, double-click to zoom out";

const paragraphs = (lines) => lines.map((line) => html("p", {}, line));

const section = (id, title, hint, content) =>
  html("section", { id }, html("header", {}, html("h2", {}, title), html("small", {}, hint)), content);

// The columns from `firstNumber` on are aligned right.
function table(titles, firstNumber, rows) {
  const row = (tag, cells) =>
    html("tr", {}, cells.map((cell, i) => html(tag, i < firstNumber ? {} : { class: "number" }, cell)));
  return html("table", {}, row("th", titles), rows.map((cells) => row("td", cells)));
}

function figures(report) {
  const shown = [
    ["Limit", report.limit_bytes],
    ["In use", report.in_use_bytes],
    ["Free", report.free_bytes],
    ["Largest hole", report.largest_hole_bytes],
    ["Most ever in use", report.peak_bytes],
    ["Evicted to the host", report.evicted_bytes],
    ["This step's peak", report.step?.peak_bytes],
  ];
  const figure = ([name, bytes]) =>
    bytes && html("div", { title: exactBytes(bytes) }, html("dt", {}, name), html("dd", {}, formatBytes(bytes)));
  return html("section", { id: "figures" }, html("dl", {}, shown.map(figure)));
}

// A table of the report's layout.
function laidOut({ id, title, note, rows, first_number }) {
  const [headings, ...rest] = rows.map((row) => row.cells);
  return section(id, title, note, table(headings, first_number, rest));
}

function drawPage(report) {
  const { verdict, step } = report;
  const hasStep = step?.tensors.length > 0;
  const search = html("input", { type: "search", placeholder: "Find a tensor or an owner", "aria-label": "Find" });
  search.addEventListener("input", applySearch);
  document.addEventListener("mousemove", showTip);
  fill(document.querySelector("main"), {}, [
    html("header", {}, html("h1", {}, "Memory"), html("h2", {}, html("small", {}, report.device)), search),
    verdict && html("section", { id: "verdict" }, paragraphs([verdict.summary, ...verdict.details, ...verdict.suggestions])),
    figures(report),
    hasStep && section("timeline", "Over the step", ZOOM_HINT, timeline(step)),
    report.chunks.length && section("map", "Address map", ZOOM_HINT, addressMap(report)),
    ...report.layout.tables.map(laidOut),
    report.inferences.length && section("inferences", "Inferred, not read", "", paragraphs(report.inferences)),
  ]);
}

drawPage(JSON.parse(document.getElementById("report").textContent));
