// The status page. Whatever comes from the service is only ever set as text.

/**
 * The API's messages as JSON, which leaves out zeros and has 64-bit numbers as strings.
 * @typedef {{name: string, after?: string[], group?: string, workers?: number, busy?: number, waiting?: number, done?: string, failed?: string}} Stage
 * @typedef {{name: string, unit: string, size?: string, used?: string, waiters?: number}} Pool
 * @typedef {{name: string, digest: string, family: string, size?: string, workers?: string[], loaded?: string[]}} Key
 * @typedef {{id: string, device: string, slots: number, running?: string[], draining?: boolean, generation: number, stages: Stage[], pools: Pool[], keys?: Key[]}} Prover
 * @typedef {{name: string, wait?: boolean, start: string, length: string}} Step
 * @typedef {{worker: string, timeline?: Step[]}} Proof
 * @typedef {{id: string, key: string, priority: string, state: string, message?: string, submitted: string, ended?: string, proofs?: Proof[], attempt?: Proof}} Job
 * @typedef {{unfinished?: number, limit: number, results?: number, workers?: Prover[], draining?: boolean}} Status
 */

const refreshMs = 1000;
let chosenWorker = "";

class Unauthenticated extends Error {}

/**
 * @template T
 * @param {string} method
 * @param {object} request
 * @returns {Promise<T>}
 */
async function call(method, request) {
  const headers = new Headers({ "Content-Type": "application/json" });
  const token = sessionStorage.getItem("token");
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(`provegraph.v1.ProverService/${method}`, { method: "POST", headers, body: JSON.stringify(request) });
  if (response.status === 401) throw new Unauthenticated(token ? "The token is wrong." : "");
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.message);
  return answer;
}

/** @param {string} id */
const byID = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function html(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} value of an enum, as in STATE_QUEUED */
const word = (value) => value.slice(value.indexOf("_") + 1).toLowerCase();

/** @param {number} n */
function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  return `${(n / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} seconds */
const duration = (seconds) => (seconds < 1 ? `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms` : `${seconds.toFixed(1)} s`);

/** Each stage's place in the order in which they were first seen. @type {Map<string, number>} */
const stageNumbers = new Map();

/** @param {string} stage */
function colour(stage) {
  if (!stageNumbers.has(stage)) stageNumbers.set(stage, stageNumbers.size);
  return `oklch(68% 0.15 ${250 + 137.5 * (stageNumbers.get(stage) ?? 0)})`;
}

/** Draws each stage in the column after its last input's. @param {Stage[]} stages */
function drawGraph(stages) {
  const width = 128, height = 58, across = 172, down = 76;
  /** @type {Map<string, number>} */
  const depths = new Map();
  /** @type {string[][]} */
  const columns = [];
  for (const stage of stages) {
    const depth = Math.max(0, ...(stage.after ?? []).map((name) => (depths.get(name) ?? -1) + 1));
    depths.set(stage.name, depth);
    (columns[depth] ??= []).push(stage.name);
  }
  const rows = Math.max(0, ...columns.map((column) => column.length));
  /** The middle of a stage's left edge. @param {string} name */
  const place = (name) => {
    const depth = depths.get(name) ?? 0, column = columns[depth];
    return { x: 16 + depth * across, y: (column.indexOf(name) + (rows - column.length + 1) / 2) * down };
  };

  const edges = [], nodes = [];
  for (const stage of stages) {
    const { x, y } = place(stage.name), middle = x + width / 2;
    for (const from of (stage.after ?? []).filter((name) => depths.has(name)).map(place)) {
      const bend = x - (across - width) / 2;
      edges.push(svg("path", { d: `M${from.x + width} ${from.y} C${bend} ${from.y} ${bend} ${y} ${x} ${y}` }));
    }
    const node = svg("g", { class: stage.busy ? "stage busy" : "stage" },
      svg("title", {}, stage.group ? `${stage.name}, counted with its run ${stage.group}` : stage.name),
      svg("rect", { x, y: y - height / 2, width, height, rx: 8 }),
      svg("text", { x: middle, y: y - 10, class: "name" }, stage.name.length > 16 ? `${stage.name.slice(0, 15)}…` : stage.name),
      svg("text", { x: middle, y: y + 6 }, `${stage.busy ?? 0} of ${stage.workers} busy`),
      svg("text", { x: middle, y: y + 20 }, `${stage.done ?? 0} done${stage.failed ? `, ${stage.failed} failed` : ""}`));
    if (stage.waiting) {
      node.append(svg("circle", { cx: x - 2, cy: y, r: 11 }, svg("title", {}, "waiting")),
        svg("text", { x: x - 2, y: y + 4, class: "waiting" }, String(stage.waiting)));
    }
    nodes.push(node);
  }
  const graph = byID("graph"), whole = Math.max(1, columns.length * across - (across - width) + 32);
  graph.setAttribute("viewBox", `0 0 ${whole} ${Math.max(1, rows * down)}`);
  graph.style.maxWidth = `${whole}px`;
  graph.style.display = stages.length ? "" : "none";
  graph.replaceChildren(...edges, ...nodes);
}

/** @param {Pool} pool */
function poolGauge(pool) {
  const used = Number(pool.used ?? 0), size = Number(pool.size ?? 0), amount = pool.unit === "bytes" ? bytes : String;
  const bar = html("div", "");
  bar.style.width = `${size ? (100 * used) / size : 0}%`;
  const waiters = pool.waiters ? `, ${pool.waiters} waiting` : "";
  return html("div", "pool", html("b", "", pool.name), `${amount(used)} of ${amount(size)}${waiters}`, html("div", "gauge", bar));
}

/** @param {Prover[]} workers */
function drawWorkers(workers) {
  const chosen = workers.find((worker) => worker.id === chosenWorker) ?? workers.at(0);
  byID("graph-title").textContent = chosen ? `${chosen.id}, generation ${chosen.generation}` : "There is no worker.";
  drawGraph(chosen?.stages ?? []);
  byID("pools").replaceChildren(...(chosen?.pools ?? []).map(poolGauge));
  byID("workers").replaceChildren(...workers.map((worker) => {
    const button = html("button", "", worker.id), running = worker.running?.length ?? 0;
    button.setAttribute("aria-pressed", String(worker === chosen));
    button.onclick = () => {
      chosenWorker = worker.id;
      drawWorkers(workers);
    };
    return html("tr", "", html("td", "", button), html("td", "name", worker.device), html("td", "number", `${running} of ${worker.slots}`),
      html("td", "", worker.draining ? "draining" : running ? "proving" : "idle"));
  }));
}

/** @param {Key} key */
const keyRow = (key) => html("tr", "",
  html("td", "name", key.name), html("td", "", word(key.family)), html("td", "number", bytes(Number(key.size ?? 0))),
  html("td", "number", `${key.loaded?.length ?? 0} of ${key.workers?.length ?? 0}`), html("td", "id", key.digest.slice(0, 12)));

/**
 * Draws a partition's steps, with those that overlap in rows of their own.
 * @param {Proof} proof
 * @param {number} whole the job's time, in seconds
 */
function track(proof, whole) {
  const rowHeight = 9, element = html("div", "track");
  /** @type {number[]} */
  const ends = [];
  for (const step of proof.timeline ?? []) {
    const start = parseFloat(step.start), length = parseFloat(step.length);
    let row = ends.findIndex((end) => end <= start + whole / 1000);
    if (row < 0) row = ends.length;
    ends[row] = start + length;
    const bar = html("div", step.wait ? "step wait" : "step");
    bar.title = `${step.name}: ${duration(length)}, on ${proof.worker}`;
    Object.assign(bar.style, { left: `${(100 * start) / whole}%`, width: `${(100 * length) / whole}%`, top: `${row * rowHeight}px` });
    if (!step.wait) bar.style.background = colour(step.name);
    element.append(bar);
  }
  element.style.height = `${ends.length * rowHeight}px`;
  return element;
}

/** @param {Job} job */
function jobRow(job) {
  const seconds = Math.max(0, (job.ended ? Date.parse(job.ended) : Date.now()) - Date.parse(job.submitted)) / 1000;
  const proofs = job.attempt ? [job.attempt] : job.proofs ?? [], state = word(job.state), id = html("td", "id", job.id.slice(0, 12));
  id.title = job.id;
  // The workers' clocks may differ from the front end's.
  const whole = Math.max(seconds, 1e-6, ...proofs.flatMap((p) => p.timeline ?? []).map((s) => parseFloat(s.start) + parseFloat(s.length)));
  return html("tr", "", id, html("td", "name", job.key), html("td", "", word(job.priority)), html("td", state, state),
    html("td", "number", duration(seconds)), html("td", "timeline name", job.message ?? "", ...proofs.map((proof) => track(proof, whole))));
}

function drawLegend() {
  byID("legend").replaceChildren(...[...stageNumbers.keys(), "waiting"].map((name) => {
    const swatch = html("i", "");
    swatch.style.background = stageNumbers.has(name) ? colour(name) : "var(--neutral)";
    return html("span", "", swatch, name);
  }));
}

async function refresh() {
  /** @type {[Status, {keys?: Key[]}, {jobs?: Job[]}, {jobs?: Job[]}]} */
  const [status, keys, unfinished, ended] = await Promise.all([
    call("Status", {}), call("ListKeys", {}), call("ListJobs", { pageSize: 10 }), call("ListJobs", { ended: true, pageSize: 20 }),
  ]);
  const workers = status.workers ?? [];
  byID("unfinished").textContent = `${status.unfinished ?? 0} of ${status.limit}`;
  byID("running").textContent = String(workers.reduce((sum, worker) => sum + (worker.running?.length ?? 0), 0));
  byID("results").textContent = String(status.results ?? 0);
  byID("worker-count").textContent = String(workers.length);
  drawWorkers(workers);
  for (const stage of workers.flatMap((worker) => worker.stages)) colour(stage.name);
  byID("keys").replaceChildren(...(keys.keys ?? []).map(keyRow));
  // One that has just ended may be in both lists, and the later entry wins.
  const jobs = new Map([...(unfinished.jobs ?? []), ...(ended.jobs ?? [])].map((job) => [job.id, job]));
  byID("jobs").replaceChildren(...[...jobs.values()].map(jobRow));
  drawLegend();
  return status.draining ? "Draining" : "Serving";
}

/** Refreshes the page until the service asks for a token. */
async function follow() {
  const condition = byID("condition");
  try {
    condition.textContent = await refresh();
    condition.className = "";
    byID("main").hidden = false;
  } catch (error) {
    condition.className = "failed";
    if (error instanceof Unauthenticated) {
      condition.textContent = error.message;
      byID("main").hidden = true;
      byID("login").hidden = false;
      return;
    }
    condition.textContent = `Out of date: ${error instanceof Error ? error.message : error}`;
  }
  setTimeout(follow, refreshMs);
}

byID("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", /** @type {HTMLInputElement} */ (byID("token")).value.replace(/[^!-~]/g, ""));
  byID("login").hidden = true;
  follow();
};
follow();

export {};
