// Adds the sessions to the memory page, and keeps both up to date.

const REFRESH_MS = 2000;
// Not relative, which a browser refuses if the page's own address has a password.
const STATUS_URL = new URL("status.json", location.origin + location.pathname);

function formatSeconds(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

function sessionsSection(sessions) {
  const doing = (session) =>
    session.running_step_count > 0 ? "running" : `${session.detached ? "detached" : "idle"} ${formatSeconds(session.idle_seconds)}`;
  const rows = sessions.map((session) => [
    session.name,
    session.user,
    session.state_name,
    doing(session),
    formatBytes(session.memory_bytes),
    formatCount(session.finished_step_count),
    formatSeconds(session.age_seconds),
  ]);
  const titles = ["Session", "User", "Named state", "Doing", "Memory", "Steps", "Age"];
  return section("sessions", "Sessions", "", rows.length ? table(titles, 4, rows) : html("p", {}, "No sessions."));
}

function show(part) {
  const old = document.getElementById(part.id);
  if (old) old.replaceWith(part);
  else document.querySelector("main").append(part);
}

let drawnChunks = "";

function drawStatus({ sessions, memory }) {
  show(sessionsSection(sessions));
  show(figures(memory));
  // Drawing the map again would undo the reader's zoom.
  const chunks = JSON.stringify(memory.chunks);
  if (chunks !== drawnChunks && memory.chunks.length) show(section("map", "Address map", ZOOM_HINT, addressMap(memory)));
  drawnChunks = chunks;
  memory.layout.tables.map(laidOut).forEach(show);
  applySearch();
}

const note = html("small", { role: "status" });
const paused = html("input", { type: "checkbox", style: "width: auto" });

async function refresh() {
  try {
    if (!paused.checked) {
      const reply = await fetch(STATUS_URL);
      if (!reply.ok) throw new Error(await reply.text());
      drawStatus(await reply.json());
      note.textContent = `As of ${new Date().toLocaleTimeString()}`;
    }
  } catch (error) {
    note.textContent = `Out of date: ${error.message}`;
  }
  setTimeout(refresh, REFRESH_MS);
}

document.title = document.querySelector("h1").textContent = "Berth";
document.querySelector("header").append(note, html("label", {}, paused, html("small", {}, "Pause")));
document.getElementById("figures").after(html("section", { id: "sessions" }));
refresh();
