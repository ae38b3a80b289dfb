// The service's API, as the status page uses it.

/**
 * The API's messages as JSON, which leaves out zeros and has 64-bit numbers as strings.
 * @typedef {{name: string, after?: string[], group?: string, workers?: number, busy?: number, waiting?: number, done?: string, failed?: string}} Stage
 * @typedef {{name: string, unit: string, size?: string, used?: string, waiters?: number}} Pool
 * @typedef {{name: string, digest: string, family: string, development?: boolean, size?: string, workers?: string[], loaded?: string[]}} Key
 * @typedef {{id: string, device: string, slots: number, running?: string[], draining?: boolean, generation: number, stages: Stage[], pools: Pool[], keys?: Key[]}} Prover
 * @typedef {{name: string, wait?: boolean, start: string, length: string}} Step
 * @typedef {{worker: string, timeline?: Step[]}} Proof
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
 * @returns {Promise<T>}
 */
export async function call(method, request) {
  const headers = new Headers({ "Content-Type": "application/json" });
  const token = sessionStorage.getItem("token");
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(`provegraph.v1.ProverService/${method}`,
    { method: "POST", headers, body: JSON.stringify(request), signal: AbortSignal.timeout(30_000) });
  if (response.status === 401) throw new Refusal("unauthenticated", token ? "The token is wrong." : "");
  if (!response.headers.get("Content-Type")?.includes("json")) throw new Refusal("unavailable", `a proxy answered with status ${response.status}`);
  const answer = await response.json();
  if (!response.ok) throw new Refusal(answer.code, answer.message);
  return answer;
}
