// The status page: what it asks the service for, and when.

import { call, Refusal } from "./api.js";
import { byID, update } from "./dom.js";
import { drawJob, drawJobs } from "./jobs.js";
import { drawKeys, drawWorkers } from "./workers.js";

/** @import {Job, Key, Page, Status} from "./api.js" */

const refreshMs = 1000, silenceMs = 3500, keysEveryMs = 5000, pageSize = 20;
const filters = /** @type {HTMLFormElement} */ (byID("filters"));
let chosenWorker = "", keysAt = -Infinity, round = 0, timer = 0, watchdog = 0, failure = "";

/** The tokens of the pages so far, of the unfinished jobs and of those that have ended. */
const pages = { queued: [""], ended: [""] }, nextTokens = { queued: "", ended: "" };

/** @param {string} name */
const filter = (name) => String(new FormData(filters).get(name) ?? "").trim();

/**
 * Lists one page. The service looks at only so many jobs in a call, so a search takes several.
 * @param {"queued" | "ended"} list
 * @returns {Promise<Page>}
 */
async function listPage(list) {
  const state = filter("state"), id = filter("id").toLowerCase(), ended = list === "ended";
  if (state === "STATE_RUNNING" || state && (state === "STATE_QUEUED") === ended) return {};
  if (id.length === 32) {
    const job = await getJob(id);
    return typeof job !== "string" && Boolean(job.ended) === ended ? { jobs: [job] } : {};
  }
  /** @type {Page} */
  let page = { nextPageToken: pages[list].at(-1) };
  for (let calls = 0; calls < 5 && !page.jobs && page.nextPageToken !== undefined; calls++) {
    page = await call("ListJobs", {
      ended, pageSize, brief: true, pageToken: page.nextPageToken, key: filter("key"), idPrefix: id, state: ended ? state || undefined : "STATE_QUEUED",
    });
  }
  return page;
}

/**
 * @param {string} id
 * @returns {Promise<Job | string>} or why there is none
 */
async function getJob(id) {
  try {
    return (/** @type {{job: Job}} */ (await call("GetJob", { id }))).job;
  } catch (error) {
    if (error instanceof Refusal && ["not_found", "invalid_argument"].includes(error.code)) return error.message;
    throw error;
  }
}

/**
 * @param {string} id
 * @param {string | number} text
 */
const write = (id, text) => update(byID(id), [new Text(String(text))]);

function showSilence() {
  write("notice", `The service is not answering${failure && `: ${failure}`}. What this page shows is out of date.`);
  write("condition", "Not answering");
  document.body.classList.add("silent");
}

/** Shows the notice unless the service answers again soon. */
function expectAnswer() {
  clearTimeout(watchdog);
  watchdog = setTimeout(showSilence, silenceMs);
}

/** @param {Status} status */
function drawStatus(status) {
  const workers = status.workers ?? [], results = status.results ?? 0, counted = status.counted ?? 0;
  document.body.classList.remove("silent");
  write("condition", status.draining ? "Draining" : "Serving");
  write("notice", status.stranded ? `${status.stranded} queued jobs wait for files that no worker has.` : "");
  write("unfinished", `${status.unfinished ?? 0} of ${status.limit}`);
  write("running", workers.reduce((sum, worker) => sum + (worker.running?.length ?? 0), 0));
  write("results", results);
  write("failures", counted < results ? `${status.failed ?? 0} of the last ${counted}` : status.failed ?? 0);
  write("worker-count", workers.length);
  drawWorkers(workers, chosenWorker);
}

/** @param {number} own the number of this refresh, which a later one makes needless */
async function refresh(own) {
  /** @type {Status} */
  const status = await call("Status", { brief: true });
  failure = "";
  expectAnswer();
  drawStatus(status);
  const id = new URLSearchParams(location.hash.slice(1)).get("job");
  byID("main").hidden = id !== null;
  byID("job").hidden = id === null;
  if (id !== null) {
    const job = await getJob(id);
    if (own === round) drawJob(job, status.now);
    return;
  }
  /** @type {[Page, Page, Page]} */
  const [running, queued, ended] = await Promise.all([call("ListJobs", { state: "STATE_RUNNING" }), listPage("queued"), listPage("ended")]);
  if (own !== round) return;
  drawJobs("running-jobs", running.jobs ?? [], status.now);
  for (const [list, page] of /** @type {const} */ ([["queued", queued], ["ended", ended]])) {
    drawJobs(`${list}-jobs`, page.jobs ?? [], status.now);
    nextTokens[list] = page.nextPageToken ?? "";
    byID(`${list}-next`).ariaDisabled = String(!nextTokens[list]);
    byID(`${list}-back`).ariaDisabled = String(pages[list].length < 2);
    write(`${list}-page`, page.jobs || nextTokens[list] ? `page ${pages[list].length}` : "none");
  }
  if (performance.now() - keysAt > keysEveryMs) {
    drawKeys((/** @type {{keys?: Key[]}} */ (await call("ListKeys", {}))).keys ?? []);
    keysAt = performance.now();
  }
}

/** Refreshes the page now, and from then on until the service asks for a token or turns the user away. */
async function follow() {
  const own = ++round;
  clearTimeout(timer);
  try {
    await refresh(own);
  } catch (error) {
    if (error instanceof Refusal && ["unauthenticated", "permission_denied"].includes(error.code)) {
      clearTimeout(watchdog);
      write("condition", error.message);
      byID("main").hidden = byID("job").hidden = true;
      byID("login").hidden = error.code !== "unauthenticated";
      return;
    }
    if (!(error instanceof Refusal || error instanceof TypeError || error instanceof DOMException)) throw error;
    failure = error instanceof Refusal ? error.message : "it cannot be reached";
    if (document.body.classList.contains("silent")) showSilence();
  }
  if (own === round) timer = setTimeout(follow, refreshMs);
}

byID("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", /** @type {HTMLInputElement} */ (byID("token")).value.replace(/[^!-~]/g, ""));
  byID("login").hidden = true;
  expectAnswer();
  follow();
};
byID("workers").onclick = ({ target }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  chosenWorker = target.textContent ?? "";
  follow();
};
filters.addEventListener("submit", (event) => event.preventDefault());
filters.oninput = () => {
  Object.assign(pages, { queued: [""], ended: [""] });
  follow();
};
for (const list of /** @type {const} */ (["queued", "ended"])) {
  byID(`${list}-next`).onclick = () => {
    if (nextTokens[list]) pages[list].push(nextTokens[list]);
    nextTokens[list] = "";
    follow();
  };
  byID(`${list}-back`).onclick = () => {
    if (pages[list].length > 1) pages[list].pop();
    follow();
  };
}
addEventListener("hashchange", follow);
expectAnswer();
follow();
