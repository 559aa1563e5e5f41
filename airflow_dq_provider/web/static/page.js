"use strict";

const root = document.documentElement;
const isFramed = window.top !== window;
root.classList.toggle("framed", isFramed);

// Airflow keeps its theme and time zone in local storage, which these pages share with it.
function followTheme() {
  root.dataset.theme = localStorage.getItem("theme") ?? "system";
}

function showLocalTimes() {
  const timeZone = localStorage.getItem("timezone")?.replaceAll('"', "");
  // Swedish writes dates as ISO 8601 does.
  const format = new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "short", timeZone });
  for (const time of document.querySelectorAll("time")) {
    time.title ||= time.textContent;
    time.textContent = format.format(new Date(time.dateTime));
  }
}

async function post(address, body) {
  const response = await fetch(address, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-Data-Quality-Request": "1" },
    body: JSON.stringify(body),
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(typeof answer.detail === "string" ? answer.detail : response.statusText);
  return answer;
}

async function submitChange(event) {
  event.preventDefault();
  const form = event.target;
  const [button, message] = ["button", "[role=alert]"].map((selector) => form.querySelector(selector));
  button.disabled = true;
  try {
    const { resumed = [] } = await post(form.action, Object.fromEntries(new FormData(form)));
    const skipped = resumed.filter((run) => run.problem).map((run) => `${run.dag_id} was not resumed: ${run.problem}.`);
    if (skipped.length) message.textContent = ["The partition is released.", ...skipped].join(" ");
    else location.reload();
  } catch (error) {
    message.textContent = error.message;
    button.disabled = false;
  }
}

async function copy(button) {
  const text = button.previousElementSibling;
  getSelection().selectAllChildren(text);
  // Browsers offer the clipboard over HTTPS only. Elsewhere the text is left selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(text.textContent);
  button.textContent = "Copied";
}

function lightEdges(event) {
  const node = event.target.closest("[data-node]")?.dataset.node;
  const column = event.target.closest("[data-column]")?.dataset.column;
  for (const edge of event.currentTarget.querySelectorAll(".edge")) {
    const touches = (end) => edge.dataset[end] === node && (!column || edge.dataset[`${end}Column`] === column);
    edge.classList.toggle("lit", touches("source") || touches("target"));
  }
}

followTheme();
addEventListener("storage", () => {
  followTheme();
  showLocalTimes();
});

addEventListener("click", (event) => {
  // The frame's sandbox forbids target=_top. A link of Airflow's own document may still navigate it.
  const link = event.target.closest("a[data-airflow]");
  if (link && isFramed && !(event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    Object.assign(parent.document.createElement("a"), { href: link.href }).click();
  }
  if (event.target.matches("[data-copy]")) copy(event.target);
});

addEventListener("DOMContentLoaded", () => {
  for (const form of document.querySelectorAll("form.change")) form.addEventListener("submit", submitChange);
  for (const grid of document.querySelectorAll(".from-end")) grid.scrollLeft = grid.scrollWidth;
  const graph = document.querySelector(".graph");
  if (graph) {
    for (const type of ["pointerover", "focusin"]) graph.addEventListener(type, lightEdges);
    const [centre, canvas] = [graph.querySelector(".centre"), graph.parentElement].map((e) => e.getBoundingClientRect());
    graph.parentElement.scrollLeft = centre.x + centre.width / 2 - canvas.x - canvas.width / 2;
  }
  showLocalTimes();
});
