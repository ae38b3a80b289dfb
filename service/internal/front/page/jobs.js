// Draws the lists of jobs, and the page of one.

import { byID, duration, having, html, update, word } from "./dom.js";

/** @import {Job, Proof, Step} from "./api.js" */

const usualStages = ["synthesize", "pin", "prestage-upload", "ntt", "split-msm", "h-msm", "tail-msm", "assemble", "verify"];

/** A stage's colour depends only on its name. The usual stages have hues that are far apart, and the others are darker. @param {string} stage */
function colour(stage) {
  const place = usualStages.indexOf(stage), hash = [...stage].reduce((sum, letter) => (31 * sum + letter.charCodeAt(0)) % 359, 0);
  return place < 0 ? `oklch(50% 0.15 ${hash})` : `oklch(70% 0.15 ${250 + 160 * place})`;
}

/** @param {Job} job */
const attemptsOf = (job) => (job.attempt ? [job.attempt] : job.proofs ?? []);

/** @param {Proof} proof */
const workOf = (proof) => (proof.timeline ?? []).filter((step) => step.name !== "queued");

/** @param {Step} step */
const endOf = (step) => parseFloat(step.start) + parseFloat(step.length);

/**
 * Returns when a job's first partition left the queue and when its last was done, in seconds since it came.
 * @param {Job} job
 */
function workingTime(job) {
  const steps = attemptsOf(job).flatMap(workOf);
  return { from: Math.min(...steps.map((step) => parseFloat(step.start))), to: Math.max(...steps.map(endOf)), known: steps.length > 0 };
}

/**
 * Draws a partition's steps, with those that overlap in rows of their own. The time in the queue is
 * left out, since it would often leave the stages no room.
 * @param {Proof} proof
 * @param {{from: number, to: number}} span
 */
function track(proof, { from, to }) {
  const rowHeight = 9, element = html("div", "track"), whole = Math.max(to - from, 1e-6);
  /** @type {number[]} */
  const ends = [];
  for (const step of workOf(proof)) {
    const start = parseFloat(step.start) - from, length = parseFloat(step.length);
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

/**
 * @param {Job} job
 * @param {number} now the service's time
 */
const age = (job, now) => duration(Math.max(0, (job.ended ? Date.parse(job.ended) : now) - Date.parse(job.submitted)) / 1000);

/**
 * @param {Job} job
 * @param {number} now
 */
function jobRow(job, now) {
  const state = word(job.state), span = workingTime(job), link = having(html("a", "", job.id.slice(0, 12)), { href: `#job=${job.id}`, title: job.id });
  const summary = job.message ?? (span.known || (job.partitions ?? 1) < 2 ? "" : `${job.partitions} partitions`);
  const row = html("tr", "", html("td", "id", link), html("td", "name", job.key ?? ""), html("td", "minor", word(job.priority)), html("td", "number", age(job, now)));
  if (job.ended) row.append(html("td", "number minor", span.known ? duration(span.from) : ""), html("td", state, state));
  row.append(html("td", job.ended ? "timeline name" : "name", summary, ...attemptsOf(job).map((proof) => track(proof, span))));
  return having(row, { "data-key": job.id });
}

/** @param {string} name */
function swatch(name) {
  const element = html("i", "swatch");
  element.style.background = name === "waiting" ? "var(--neutral)" : colour(name);
  return element;
}

/**
 * The lists are read at different moments, so a job may be in two. It is shown in the one for its later state.
 * @param {Record<"running" | "queued" | "ended", Job[]>} lists
 * @param {number} now
 */
export function drawJobs(lists, now) {
  /** @type {Set<string>} */
  const drawn = new Set();
  for (const list of /** @type {const} */ (["ended", "running", "queued"])) {
    update(byID(`${list}-jobs`), lists[list].filter((job) => !drawn.has(job.id)).map((job) => jobRow(job, now)));
    for (const job of lists[list]) drawn.add(job.id);
  }
  const stages = new Set(lists.ended.flatMap(attemptsOf).flatMap(workOf).filter((step) => !step.wait).map((step) => step.name));
  const names = new Set([...usualStages.filter((name) => stages.has(name)), ...[...stages].sort(), "waiting"]);
  update(byID("legend"), stages.size ? [...names].map((name) => html("span", "", swatch(name), name)) : []);
}

/**
 * Writes out each step's time: the shortest, the median and the longest among the partitions.
 * @param {Proof[]} proofs
 */
function stepRows(proofs) {
  /** @type {Map<string, {wait: boolean, times: number[]}>} */
  const steps = new Map();
  for (const step of proofs.flatMap((proof) => proof.timeline ?? [])) {
    const seen = steps.get(step.name) ?? { wait: Boolean(step.wait), times: [] };
    seen.times.push(parseFloat(step.length));
    steps.set(step.name, seen);
  }
  return [...steps].map(([name, { wait, times }]) => {
    times.sort((x, y) => x - y);
    const shown = [times[0], times[times.length >> 1], times[times.length - 1]];
    return html("tr", "", html("td", "", swatch(wait ? "waiting" : name), name), ...shown.map((time) => html("td", "number", duration(time))));
  });
}

/**
 * @param {Job | string} job or why there is none, which is empty until that is known
 * @param {number} now
 */
export function drawJob(job, now) {
  byID("job-times").hidden = typeof job === "string" || !workingTime(job).known;
  if (typeof job === "string") {
    update(byID("job-facts"), job ? [html("dt", "", "Job"), html("dd", "failed", job)] : []);
    return;
  }
  const span = workingTime(job), state = word(job.state), reason = job.reason ? `${word(job.reason).replaceAll("_", " ")}: ` : "";
  const failed = job.attempt?.partition, blame = failed === undefined || job.partitions === 1 ? "" : `; partition ${failed} failed, counting from 0`;
  const facts = [
    ["Id", job.id, "id whole"], ["Key", job.key], ["State", state, state], ["Reason", job.message && reason + job.message],
    ["Progress", job.partitions && `${job.proved ?? 0} of ${job.partitions} partitions proved${blame}`], ["Priority", word(job.priority)],
    ["Submitted", job.submitted.replace("T", " ").replace(/(\.\d+)?Z/, " UTC")], ["Whole time", age(job, now)],
    ["Before its first stage", span.known && duration(span.from)], ["Being proved", span.known && duration(span.to - span.from)], ["Trace", job.traceId, "id whole"],
  ];
  update(byID("job-facts"), facts.filter(([, value]) => value).flatMap(([name, value, style]) =>
    [html("dt", "", String(name)), html("dd", String(style ?? "name"), String(value))].map((cell) => having(cell, { "data-key": String(name) }))));
  update(byID("job-steps"), stepRows(attemptsOf(job)));
  update(byID("job-partitions"), attemptsOf(job).map((proof, i) => {
    const own = workingTime({ ...job, attempt: proof });
    return html("tr", "", job.attempt ? html("td", "number failed", `${failed ?? ""} failed`) : html("td", "number", String(i)),
      html("td", "number", own.known ? duration(own.from) : ""), html("td", "number", own.known ? duration(own.to - own.from) : ""), html("td", "timeline", track(proof, own)));
  }));
}
