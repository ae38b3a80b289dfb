// The service's API, as the status page uses it.

/**
 * The API's messages as JSON, which leaves out zeros and has 64-bit numbers as strings.
 * @typedef {{name: string, after?: string[], group?: string, workers?: number, busy?: number, waiting?: number, done?: string, failed?: string}} Stage
 * @typedef {{name: string, unit: string, size?: string, used?: string, waiters?: number}} Pool
 * @typedef {{name: string, digest: string, family: string, development?: boolean, size?: string, workers?: string[], loaded?: string[]}} Key
 * @typedef {{id: string, device: string, slots: number, running?: string[], draining?: boolean, generation: number, stages: Stage[], pools: Pool[], keys?: Key[]}} Prover
 * @typedef {{name: string, wait?: boolean, start: string, length: string}} Step
 * @typedef {{worker: string, timeline?: Step[], partition?: number}} Proof
 * @typedef {{id: string, key: string, priority: string, state: string, reason?: string, message?: string, partitions?: number, proved?: number, traceId?: string, submitted: string, ended?: string, proofs?: Proof[], attempt?: Proof}} Job
 * @typedef {{unfinished?: number, limit: number, results?: number, workers?: Prover[], draining?: boolean, now: string, failed?: number, counted?: number, stranded?: number}} Status
 * @typedef {{jobs?: Job[], nextPageToken?: string}} Page
 */

/** The service refused a call. */
export class Refusal extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * @template T
 * @param {string} method
 * @param {object} request
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
async function call(method, request, signal) {
  const headers = new Headers({ "Content-Type": "application/json" });
  const token = sessionStorage.getItem("token");
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(`provegraph.v1.ProverService/${method}`,
    { method: "POST", headers, body: JSON.stringify(request), signal: AbortSignal.any([signal, AbortSignal.timeout(30_000)]) });
  if (response.status === 401) throw new Refusal("unauthenticated", "");
  if (!response.headers.get("Content-Type")?.includes("json")) throw new Refusal("unavailable", `a proxy answered with status ${response.status}`);
  const answer = await response.json();
  if (!response.ok) throw new Refusal(answer.code, answer.message);
  return answer;
}

/** @typedef {<T>(method: string, request: object) => Promise<T>} Ask */

/**
 * Repeats a step until the signal ends that. It reports each call that fails or is slow, and nothing after a step that went well.
 * @param {(ask: Ask) => Promise<number>} step which returns the seconds until the next
 * @param {(trouble?: Refusal) => void} report
 * @param {AbortSignal} signal
 */
export async function poll(step, report, signal) {
  const slowMs = 3500;
  /** @type {Ask} */
  const ask = async (method, request) => {
    const watchdog = setTimeout(() => report(new Refusal("unavailable", "it is taking too long")), slowMs);
    try {
      return await call(method, request, signal);
    } finally {
      clearTimeout(watchdog);
    }
  };
  while (!signal.aborted) {
    let seconds = 1;
    try {
      seconds = await step(ask);
      report();
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof TypeError || error instanceof DOMException)) throw error;
      if (!signal.aborted) report(error instanceof Refusal ? error : new Refusal("unavailable", "it cannot be reached"));
    }
    await new Promise((resume) => setTimeout(resume, seconds * 1000));
  }
}
