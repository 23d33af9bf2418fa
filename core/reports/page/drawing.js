// What both charts and the tables are made with. Text only ever becomes text nodes.
"use strict";

const WIDTH = 1000;
const HOLE = "var(--hole)";
const PADDING = "#d9534a";
const KINDS = {
  MEMORY_KIND_UNSPECIFIED: { name: "in use", hue: 215, saturation: 45 },
  MEMORY_KIND_VARIABLE: { name: "variables", hue: 215, saturation: 65 },
  MEMORY_KIND_OPTIMIZER_STATE: { name: "optimizer state", hue: 270, saturation: 45 },
  MEMORY_KIND_SAVED_ACTIVATION: { name: "saved activations", hue: 160, saturation: 48 },
  MEMORY_KIND_TEMPORARY: { name: "temporaries", hue: 36, saturation: 85 },
  MEMORY_KIND_WORKSPACE: { name: "workspaces", hue: 330, saturation: 55 },
  MEMORY_KIND_CONSTANT: { name: "constants", hue: 190, saturation: 55 },
  MEMORY_KIND_FEED: { name: "feeds", hue: 85, saturation: 45 },
  MEMORY_KIND_CACHE: { name: "caches", hue: 215, saturation: 8 },
};

const kindOf = (item) => KINDS[item.kind] ?? KINDS.MEMORY_KIND_UNSPECIFIED;

// Neighbours of one kind differ in shade.
function colourOf(item, index = 1) {
  const { hue, saturation } = kindOf(item);
  return `hsl(${hue} ${saturation}% ${[46, 54, 62][index % 3]}%)`;
}

const formatCount = (count) => Number(count).toLocaleString("en-US");

function formatBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const power = Math.max(0, Math.floor(Math.log2(bytes) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 2 : 0)} ${units[power]}`;
}

const exactBytes = (bytes) => `${formatBytes(bytes)} (${formatCount(bytes)} bytes)`;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Makes a shape show `lines` on hover, and answer to the search box by them.
function described(shape, lines) {
  shape.classList.add("shape");
  shape.dataset.tip = lines.filter(Boolean).join("\n");
  return shape;
}

function applySearch() {
  const wanted = document.querySelector("input")?.value.toLowerCase() ?? "";
  for (const shape of document.querySelectorAll(".shape")) {
    shape.classList.toggle("dim", !shape.dataset.tip.toLowerCase().includes(wanted));
  }
}

function showTip(event) {
  const tip = document.getElementById("tip");
  tip.textContent = event.target.dataset?.tip ?? "";
  tip.hidden = !tip.textContent;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight)}px`;
}

function legend(items, extra = []) {
  const byKind = new Map(items.map((item) => [kindOf(item).name, colourOf(item)]));
  const entry = ([name, colour]) =>
    html("span", {}, html("span", { class: "swatch", style: `background: ${colour}` }), name);
  return html("div", { class: "legend" }, [...byKind, ...extra].map(entry));
}

// A chart of [0, extent), drawn from `left` on by draw(from, to, x), where x maps to the picture.
// Dragging zooms in, to no less than `least`, and a double click zooms out.
function zoomableChart({ label, extent, least, height, left, draw }) {
  const chart = svg("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": label });
  const selection = svg("rect", { class: "selection", height });
  let from, to, anchor;
  const x = (value) => left + ((value - from) / (to - from)) * (WIDTH - left);
  const valueAt = (event) => {
    const box = chart.getBoundingClientRect();
    const share = (((event.clientX - box.left) / box.width) * WIDTH - left) / (WIDTH - left);
    return from + Math.min(1, Math.max(0, share)) * (to - from);
  };
  const dragged = (event) => [Math.min(anchor, valueAt(event)), Math.max(anchor, valueAt(event))];
  const show = (start, end) => {
    [from, to] = [Math.floor(start), Math.max(Math.ceil(end), Math.floor(start) + least)];
    chart.replaceChildren(svg("g", {}, draw(from, to, x)), selection);
    applySearch();
  };
  const release = () => {
    anchor = undefined;
    selection.setAttribute("width", 0);
  };
  chart.addEventListener("mousedown", (event) => (anchor = valueAt(event)));
  chart.addEventListener("mousemove", (event) => {
    if (anchor === undefined) return;
    const [start, end] = dragged(event);
    fill(selection, { x: x(start), width: x(end) - x(start) }, []);
  });
  chart.addEventListener("mouseup", (event) => {
    const [start, end] = dragged(event);
    release();
    if (x(end) - x(start) > 4) show(start, end);
  });
  chart.addEventListener("mouseleave", release);
  chart.addEventListener("dblclick", () => show(0, extent));
  show(0, extent);
  return chart;
}

// Five labels along the bottom of a chart.
function bottomAxis(from, to, x, y, format) {
  const anchors = ["start", "middle", "middle", "middle", "end"];
  return anchors.map((anchor, i) => {
    const value = Math.round(from + ((to - from) * i) / 4);
    return svg("text", { x: x(value), y, "text-anchor": anchor }, format(value));
  });
}
