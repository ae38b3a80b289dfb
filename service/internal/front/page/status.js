// The status page: what it asks the service for, and what it says when that fails. The part of its
// address after the # is the view: a job, or the filters, the pages and the chosen worker.

import { poll, Refusal } from "./api.js";
import { byID, having, write } from "./dom.js";
import { drawJob } from "./jobs.js";
import { listing } from "./lists.js";
import { drawKeys, drawWorkers } from "./workers.js";

/** @import {Ask, Job, Key, Status} from "./api.js" */

const filters = /** @type {HTMLFormElement} */ (byID("filters")), tokenField = /** @type {HTMLInputElement} */ (byID("token"));
const fields = /** @type {HTMLInputElement[]} */ ([...filters.elements]);
const view = () => new URLSearchParams(location.hash.slice(1));

/** Why a part of the page is out of date, by its element's id. @type {Map<string, string>} */
const troubles = new Map();
let polls = new AbortController(), condition = "Connecting…", warning = "", clockOffset = 0;

/** The service's time. */
const now = () => Date.now() + clockOffset;

function drawCondition() {
  const silence = troubles.get("status"), [part, cause] = [...troubles].at(0) ?? [];
  const what = { keys: "list its keys", job: "read this job" }[part ?? ""] ?? "list its jobs";
  document.body.classList.toggle("silent", Boolean(silence));
  for (const section of document.querySelectorAll("section[id]")) section.classList.toggle("stale", troubles.has(section.id));
  if (silence) {
    write("condition", "Not answering");
    write("notice", `The service is not answering: ${silence}. What this page shows is out of date.`);
  } else {
    write("condition", cause ? `${condition}, but it cannot ${what}` : condition);
    write("notice", cause ? `The service cannot ${what}: ${cause}. The faded parts of this page are out of date.` : warning);
  }
}

/** Stops asking, since the service wants a token or turns the user away. @param {Refusal} refusal */
function shutOut(refusal) {
  const wantsToken = refusal.code === "unauthenticated";
  polls.abort();
  troubles.clear();
  condition = wantsToken ? "Waiting for the token" : "Not allowed";
  warning = wantsToken ? "" : `The service refuses this page: ${refusal.message}.`;
  byID("main").hidden = byID("job").hidden = byID("status").hidden = true;
  byID("login").hidden = !wantsToken;
  write("token-error", tokenField.value ? "The token is wrong." : sessionStorage.getItem("token") ? "The service's token has changed." : "");
  sessionStorage.removeItem("token");
  tokenField.focus();
  tokenField.select();
}

/** @param {Ask} ask */
async function readStatus(ask) {
  /** @type {Status} */
  const status = await ask("Status", { brief: true });
  const workers = status.workers ?? [], results = status.results ?? 0, counted = status.counted ?? 0;
  clockOffset = Date.parse(status.now) - Date.now();
  condition = status.draining ? "Draining" : "Serving";
  warning = status.stranded ? `${status.stranded} queued jobs wait for files that no worker has.` : "";
  tokenField.value = "";
  byID("login").hidden = true;
  byID("status").hidden = false;
  byID(view().has("job") ? "job" : "main").hidden = false;
  write("unfinished", `${status.unfinished ?? 0} of ${status.limit}`);
  write("partitions", workers.reduce((sum, worker) => sum + (worker.running?.length ?? 0), 0));
  write("results", results);
  write("failures", counted < results ? `${status.failed ?? 0} of the last ${counted}` : status.failed ?? 0);
  write("worker-count", workers.length);
  drawWorkers(workers, view().get("worker"));
  return 1;
}

/** @param {Ask} ask */
async function readKeys(ask) {
  drawKeys((/** @type {{keys?: Key[]}} */ (await ask("ListKeys", {}))).keys ?? []);
  return 5;
}

/** @param {Ask} ask */
async function readJob(ask) {
  try {
    drawJob((/** @type {{job: Job}} */ (await ask("GetJob", { id: view().get("job") }))).job, now());
  } catch (error) {
    if (!(error instanceof Refusal && ["not_found", "invalid_argument"].includes(error.code))) throw error;
    drawJob(error.message, now());
  }
  return 1;
}

/** Keeps each part of the view up to date, until the view changes. */
function follow() {
  polls.abort();
  polls = new AbortController();
  const steps = view().has("job") ? { status: readStatus, job: readJob } : {
    status: readStatus, keys: readKeys, running: listing("running", view(), now), queued: listing("queued", view(), now), ended: listing("ended", view(), now),
  };
  for (const part of troubles.keys()) if (!(part in steps)) troubles.delete(part);
  for (const [part, step] of Object.entries(steps)) {
    poll(step, (trouble) => {
      if (!trouble) troubles.delete(part);
      else if (["unauthenticated", "permission_denied"].includes(trouble.code)) shutOut(trouble);
      else troubles.set(part, trouble.message);
      drawCondition();
    }, polls.signal);
  }
  if (!view().has("job")) sessionStorage.setItem("view", location.hash);
}

/** Shows the view that the address names. The lists come back at the place where they were left. */
function show() {
  const isJob = view().has("job"), place = isJob ? 0 : Number(sessionStorage.getItem("place"));
  for (const field of fields) field.value = view().get(field.name) ?? "";
  having(byID("all-jobs"), { href: sessionStorage.getItem("view") || "#?" });
  if (!byID("status").hidden) byID(isJob ? "job" : "main").hidden = false;
  byID(isJob ? "main" : "job").hidden = true;
  if (isJob) drawJob("", now());
  document.body.style.minHeight = `calc(${place}px + 100vh)`; // which the lists have yet to fill
  scrollTo(0, place);
  follow();
}

/**
 * Changes the view without a step in the browser's history.
 * @param {Record<string, string>} settings
 */
function adjust(settings) {
  const changed = view();
  for (const [name, value] of Object.entries(settings)) {
    if (value) changed.set(name, value);
    else changed.delete(name);
  }
  history.replaceState(null, "", `#${changed}`);
  follow();
}

byID("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", tokenField.value.replace(/[^!-~]/g, ""));
  write("token-error", "");
  follow();
};
byID("workers").onclick = ({ target }) => {
  if (target instanceof HTMLButtonElement) adjust({ worker: target.textContent ?? "" });
};
filters.addEventListener("submit", (event) => event.preventDefault());
filters.oninput = () => adjust({ ...Object.fromEntries(fields.map((field) => [field.name, field.value])), queued: "", ended: "" });
addEventListener("scroll", () => {
  if (!view().has("job") && !byID("main").hidden) sessionStorage.setItem("place", String(scrollY));
});
addEventListener("hashchange", show);
history.scrollRestoration = "manual";
show();
