// The list of jobs, and the page of one.

import { byID, duration, having, html, update, word } from "./dom.js";

/** @import {Job, Proof, Step} from "./api.js" */

/** Each stage's place in the order in which they were first seen. @type {Map<string, number>} */
const stageNumbers = new Map();

/** @param {string} stage */
function colour(stage) {
  if (!stageNumbers.has(stage)) stageNumbers.set(stage, stageNumbers.size);
  return `oklch(68% 0.15 ${250 + 137.5 * (stageNumbers.get(stage) ?? 0)})`;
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
 * @param {string} now the service's time
 */
const age = (job, now) => duration(Math.max(0, Date.parse(job.ended ?? now) - Date.parse(job.submitted)) / 1000);

/**
 * @param {Job} job
 * @param {string} now
 */
function jobRow(job, now) {
  const state = word(job.state), span = workingTime(job), link = having(html("a", "", job.id.slice(0, 12)), { href: `#job=${job.id}`, title: job.id });
  const summary = job.message ?? (span.known || (job.partitions ?? 1) < 2 ? "" : `${job.partitions} partitions`);
  return having(html("tr", "", html("td", "id", link), html("td", "name", job.key ?? ""), html("td", "", word(job.priority)), html("td", state, state),
    html("td", "number", age(job, now)), html("td", "number", span.known ? duration(span.from) : ""),
    html("td", "timeline name", summary, ...attemptsOf(job).map((proof) => track(proof, span)))), { "data-key": job.id });
}

/** @param {string} name */
function swatch(name) {
  const element = html("i", "swatch");
  element.style.background = name === "waiting" ? "var(--neutral)" : colour(name);
  return element;
}

/**
 * @param {string} id of the table's body
 * @param {Job[]} jobs
 * @param {string} now
 */
export function drawJobs(id, jobs, now) {
  update(byID(id), jobs.map((job) => jobRow(job, now)));
  update(byID("legend"), stageNumbers.size ? [...stageNumbers.keys(), "waiting"].map((name) => html("span", "", swatch(name), name)) : []);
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
 * @param {Job | string} job or why there is none
 * @param {string} now
 */
export function drawJob(job, now) {
  byID("job-times").hidden = typeof job === "string" || !workingTime(job).known;
  if (typeof job === "string") {
    update(byID("job-facts"), [html("dt", "", "Job"), html("dd", "failed", job)]);
    return;
  }
  const span = workingTime(job), state = word(job.state), reason = job.reason ? `${word(job.reason).replaceAll("_", " ")}: ` : "";
  const facts = [
    ["Id", job.id, "id whole"], ["Key", job.key], ["State", state, state], ["Reason", job.message && reason + job.message],
    ["Progress", job.partitions && `${job.proved ?? 0} of ${job.partitions} partitions proved`], ["Priority", word(job.priority)],
    ["Submitted", job.submitted.replace("T", " ").replace(/(\.\d+)?Z/, " UTC")], ["Whole time", age(job, now)],
    ["Before its first stage", span.known && duration(span.from)], ["Being proved", span.known && duration(span.to - span.from)], ["Trace", job.traceId, "id whole"],
  ];
  update(byID("job-facts"), facts.filter(([, value]) => value).flatMap(([name, value, style]) =>
    [html("dt", "", String(name)), html("dd", String(style ?? "name"), String(value))].map((cell) => having(cell, { "data-key": String(name) }))));
  update(byID("job-steps"), stepRows(attemptsOf(job)));
  update(byID("job-partitions"), attemptsOf(job).map((proof, i) => {
    const own = workingTime({ ...job, attempt: proof });
    return html("tr", "", html("td", "number", job.attempt ? "failed" : String(i)), html("td", "number", own.known ? duration(own.from) : ""),
      html("td", "number", own.known ? duration(own.to - own.from) : ""), html("td", "timeline", track(proof, own)));
  }));
}
