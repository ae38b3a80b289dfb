import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import * as http from "node:http";
import * as https from "node:https";
import { basename } from "node:path";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";

import { digestOf } from "./digest";
import { errorOf, type Fault, InputError, MachineError, ProvegraphError } from "./errors";
import type { CallOptions, ProofTexts, Source, Transport } from "./types";

export interface ServiceOptions {
  /** The service's bearer token. */
  token?: string;
  /** PEM texts: the authority of the service's certificate, and a client certificate with its key. */
  tls?: { ca?: string; cert?: string; key?: string };
  /** How long to try again while the service is full or out of reach, in milliseconds. The default is 30,000. */
  retryFor?: number;
}

interface Job {
  id: string;
  state: string;
  reason?: string;
  message?: string;
  proofs?: ProofTexts[];
}

interface Answer {
  job: Job;
  joined?: boolean;
  valid?: boolean;
}

interface Refusal {
  code?: string;
  message?: string;
}

const pieceSize = 1 << 20;
const faultOfReason: Record<string, Fault> = { REASON_UNSATISFIED: "witness", REASON_BAD_INPUT: "input", REASON_BAD_KEY: "input" };
const callersCodes = ["invalid_argument", "not_found", "already_exists", "failed_precondition", "unauthenticated", "permission_denied"];

/** A failure that the same request may not meet again. */
class Transient extends Error {}

/** Speaks the Connect protocol, in JSON over HTTP/1.1. */
export class Remote implements Transport {
  private readonly agent: http.Agent;
  private readonly base: URL;
  private readonly socketPath?: string;

  constructor(url: string, private readonly options: ServiceOptions) {
    if (!/^(https?:\/\/|unix:)./.test(url)) throw new InputError("a service's URL starts with http://, https:// or unix:");
    this.socketPath = url.startsWith("unix:") ? url.slice("unix:".length) : undefined;
    this.base = new URL((this.socketPath ? "http://localhost" : url.replace(/\/$/, "")) + "/provegraph.v1.ProverService/");
    if (options.token && this.base.protocol === "http:" && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(this.base.hostname)) {
      throw new InputError("beyond loopback a token needs an https URL, or it would cross the network in the clear");
    }
    this.agent = this.base.protocol === "https:" ? new https.Agent({ keepAlive: true, ...options.tls }) : new http.Agent({ keepAlive: true });
  }

  async prove(key: Source, calculator: Source | undefined, input: Source, options: CallOptions): Promise<ProofTexts> {
    if (typeof key !== "string") throw new InputError("a service has its own keys: give the key's name or path, and not its contents");
    const request = {
      key: basename(key).replace(/\.(ark)?zkey$/, ""),
      keySha256: await digestOf(key),
      calculatorSha256: calculator === undefined ? undefined : await digestOf(calculator),
      idempotencyKey: options.idempotencyKey ?? randomUUID(),
      priority: `PRIORITY_${(options.priority ?? "normal").toUpperCase()}`,
    };
    // An abort stops the upload but not the wait for its answer, which has the id of the job to cancel.
    const { signal } = options;
    let tries = 0;
    const submit = (): Promise<Answer> =>
      this.post("SubmitStream", upload({ ...request, firstTry: tries++ === 0 && !options.idempotencyKey }, input, signal));
    const { job: { id }, joined } = await this.retry(submit, signal);
    // Only the call that made a job cancels it, and the calls that had joined it then start again.
    const borrowed = joined && options.idempotencyKey;
    let job: Job;
    try {
      job = (await this.retry(() => this.post("Await", JSON.stringify({ id }), signal), signal)).job;
    } catch (error) {
      if (signal?.aborted && !borrowed) await this.post("Cancel", JSON.stringify({ id }), AbortSignal.timeout(5000)).catch(() => undefined);
      throw error;
    }
    if (borrowed && job.state === "STATE_CANCELLED") return this.prove(key, calculator, input, options);
    if (job.proofs?.length) return job.proofs[0];
    throw errorOf(faultOfReason[job.reason ?? ""] ?? "machine", job.message || `job ${id} was cancelled`);
  }

  async verify(texts: ProofTexts & { verificationKeyJson: string }, { signal }: CallOptions): Promise<boolean> {
    return (await this.retry(() => this.post("Verify", JSON.stringify(texts), signal), signal)).valid === true;
  }

  async close(): Promise<void> {
    this.agent.destroy();
  }

  /** The time to retry counts from the first failure, and anew after a call that waited longer than that. */
  private async retry(call: () => Promise<Answer>, signal?: AbortSignal): Promise<Answer> {
    const { retryFor = 30_000 } = this.options;
    for (let pause = 50, giveUp = 0; ; pause = Math.min(2 * pause, 2000)) {
      signal?.throwIfAborted();
      const start = performance.now();
      try {
        return await call();
      } catch (error) {
        signal?.throwIfAborted();
        if (error instanceof ProvegraphError) throw error;
        const now = performance.now();
        if (giveUp === 0 || (now - start > retryFor && error instanceof Transient)) giveUp = now + retryFor;
        if (now >= giveUp) throw new MachineError(`the service: ${(error as Error).message}`, { cause: error });
      }
      await sleep(pause * (0.5 + Math.random()), undefined, { signal }).catch(() => undefined);
    }
  }

  private async post(method: string, body: string | AsyncIterable<Uint8Array>, signal?: AbortSignal): Promise<Answer> {
    const streaming = typeof body !== "string";
    const headers: http.OutgoingHttpHeaders = { "content-type": streaming ? "application/connect+json" : "application/json" };
    if (this.options.token) headers.authorization = `Bearer ${this.options.token}`;
    const client = this.base.protocol === "https:" ? https : http;
    const request = client.request(new URL(method, this.base), { method: "POST", agent: this.agent, socketPath: this.socketPath, headers, signal });
    const response = await new Promise<http.IncomingMessage>((done, fail) => {
      request.on("response", done).on("error", fail);
      if (streaming) pipeline(body, request).catch(fail);
      else request.end(body);
    });
    const data = await buffer(response);
    if (!request.writableEnded) request.destroy(); // it was refused during the upload
    const status = response.statusCode ?? 0;
    if (!response.headers["content-type"]?.includes("json")) {
      const message = `the URL answers with HTTP status ${status}, and not as a service does`;
      throw status === 429 || status >= 500 ? new Transient(message) : new InputError(message);
    }
    if (status !== 200) throw errorOfRefusal(JSON.parse(data.toString()));
    return streaming ? readStream(data) : JSON.parse(data.toString());
  }
}

function errorOfRefusal({ code = "", message = code }: Refusal): Error {
  if (code === "unavailable" || code === "resource_exhausted") return new Transient(message);
  return errorOf(callersCodes.includes(code) ? "input" : "machine", message);
}

/** A stream's messages each follow a byte of flags and a length. The last one says how it ended. */
const envelopeSize = 5;

function envelope(message: object): Buffer {
  const text = Buffer.from(JSON.stringify(message));
  const header = Buffer.alloc(envelopeSize);
  header.writeUInt32BE(text.length, 1);
  return Buffer.concat([header, text]);
}

function readStream(data: Buffer): Answer {
  const message: Answer & { error?: Refusal } = JSON.parse(data.toString("utf8", envelopeSize, envelopeSize + data.readUInt32BE(1)));
  if (message.error) throw errorOfRefusal(message.error);
  return message;
}

/** A small input goes in one message, for which the service has a short path. */
async function* upload(request: object, input: Source, signal?: AbortSignal): AsyncIterable<Uint8Array> {
  let message: { request?: object; data?: string } = { request };
  for await (const piece of piecesOf(input)) {
    if (message.data) {
      yield envelope(message);
      message = {};
    }
    signal?.throwIfAborted();
    message.data = piece.toString("base64");
  }
  yield envelope({ ...message, last: true });
}

async function* piecesOf(input: Source): AsyncIterable<Buffer> {
  if (typeof input !== "string") {
    for (let at = 0; at < input.length; at += pieceSize) yield Buffer.from(input.subarray(at, at + pieceSize));
    return;
  }
  try {
    for await (const piece of createReadStream(input, { highWaterMark: pieceSize })) yield piece;
  } catch (cause) {
    throw new InputError(`cannot read the witness: ${(cause as Error).message}`, { cause });
  }
}
