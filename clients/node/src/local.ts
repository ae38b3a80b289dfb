import { type ChildProcessByStdio, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";

import { absolute, piecesOf } from "./artifacts";
import { program } from "./command";
import { errorOf, type Fault, MachineError } from "./errors";
import type { CallOptions, ProofTexts, Source, Transport } from "./types";

export interface LocalOptions {
  /** The program to start. By default it is the package's own, or else `provegraph` on the PATH. */
  command?: string;
  /** Flags for `provegraph stdio`, such as `["--device", "cuda:1"]`. */
  args?: readonly string[];
}

interface Response extends ProofTexts {
  id: number;
  valid?: boolean;
  path: string;
  data: string;
  calldata: string;
  fault?: Fault;
  message: string;
}

/** One process of `provegraph stdio`. It keeps Node running only while a call waits for it. */
class Child {
  readonly ended: Promise<void>;
  alive = true;
  private readonly process: ChildProcessByStdio<Writable, Readable, null>;
  private readonly waiting = new Map<number, (outcome: Response | Error) => void>();
  private readonly stored = new Map<string, Promise<Response>>();
  private lastId = 0;
  private answered = false;

  constructor({ command = program, args = [] }: LocalOptions) {
    // Detached, it does not get the terminal's Ctrl-C. It ends with its standard input.
    this.process = spawn(command, ["stdio", ...args], { stdio: ["pipe", "pipe", "inherit"], detached: true, windowsHide: true });
    this.ended = new Promise((done) => {
      this.process.on("error", (cause) => {
        this.end(new MachineError(`cannot start ${command}: ${cause.message}`, { cause }));
        done();
      });
      this.process.on("close", (code, signal) => {
        const fault = code === 2 && !this.answered ? "input" : "machine"; // a crash may exit 2, as a bad flag does
        this.end(errorOf(fault, `${command} ended with ${signal ?? `exit code ${code}`}: see its standard error`));
        done();
      });
    });
    if (!this.process.stdout) throw new MachineError(`cannot start ${command}: there are too many open files`);
    this.process.stdin.on("error", () => undefined); // the exit says more
    const lines = createInterface({ input: this.process.stdout });
    lines.on("line", (line) => this.receive(line));
    lines.on("close", () => this.stop()).on("error", () => this.stop());
    this.keepNodeRunning();
  }

  private receive(line: string): void {
    const response = responseOf(line);
    if (response) {
      this.answered = true;
      this.waiting.get(response.id)?.(response);
    } else {
      this.end(new MachineError("the prover's response is cut short or unreadable: see its standard error"));
      this.stop();
    }
  }

  /** Ends a process that can answer no more. */
  private stop(): void {
    this.alive = false;
    this.process.stdin.destroy();
    this.process.kill();
    setTimeout(() => this.process.kill("SIGKILL"), 1000).unref();
  }

  private end(error: Error): void {
    this.alive = false;
    this.waiting.forEach((settle) => settle(error));
  }

  call(request: Record<string, string | undefined>, signal?: AbortSignal, data?: Uint8Array): Promise<Response> {
    return new Promise((done, fail) => {
      signal?.throwIfAborted();
      if (!this.alive) throw new MachineError("the prover has ended");
      const id = ++this.lastId;
      const settle = (outcome: Response | Error): void => {
        this.waiting.delete(id);
        signal?.removeEventListener("abort", abort);
        this.keepNodeRunning();
        if (outcome instanceof Error) fail(outcome);
        else if (outcome.fault) fail(errorOf(outcome.fault, outcome.message));
        else done(outcome);
      };
      const abort = (): void => {
        this.process.stdin.write(JSON.stringify({ id, method: "cancel" }) + "\n");
        fail(signal?.reason);
        settle(new Error("cancelled"));
      };
      signal?.addEventListener("abort", abort);
      this.waiting.set(id, settle);
      this.keepNodeRunning();
      const pieces = data ? piecesOf(data) : [], last = pieces.pop();
      for (const piece of pieces) this.process.stdin.write(Buffer.from(JSON.stringify({ id, method: "part", data: base64(piece) }) + "\n"));
      this.process.stdin.write(JSON.stringify({ id, ...request, data: last && base64(last) }) + "\n");
    });
  }

  /** Returns a path for a key or a calculator. Contents in memory are sent only once, unless a cleaner removes their file. */
  async pathOf(source: Source): Promise<string> {
    if (typeof source === "string") return absolute(source);
    const digest = piecesOf(source).reduce((hash, piece) => hash.update(piece), createHash("sha256")).digest("hex");
    const store = (): Promise<Response> => {
      const response = this.stored.get(digest) ?? this.call({ method: "store" }, undefined, source);
      this.stored.set(digest, response);
      response.catch(() => this.stored.delete(digest));
      return response;
    };
    const first = store(), { path } = await first;
    if (existsSync(path)) return path;
    if (this.stored.get(digest) === first) this.stored.delete(digest);
    return (await store()).path;
  }

  close(): Promise<void> {
    this.alive = false;
    this.keepNodeRunning();
    this.process.stdin.end();
    return this.ended;
  }

  private keepNodeRunning(): void {
    const action = this.waiting.size > 0 || !this.alive ? "ref" : "unref";
    for (const handle of [this.process, this.process.stdin as Socket, this.process.stdout as Socket]) handle[action]?.();
  }
}

function responseOf(line: string): Response | undefined {
  try {
    const response: Response = JSON.parse(line);
    return Number.isInteger(response.id) ? response : undefined;
  } catch {
    return undefined;
  }
}

function base64(data: Uint8Array): string {
  return Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString("base64");
}

/** Proves in a private process, and starts another if that one ends. */
export class Local implements Transport {
  private child?: Child;

  constructor(private readonly options: LocalOptions) {}

  async prove(key: Source, calculator: Source | undefined, input: Source, { signal }: CallOptions): Promise<ProofTexts> {
    const child = this.running();
    const [path, data] = typeof input === "string" ? [absolute(input), undefined] : [undefined, Buffer.from(input)]; // the caller may reuse its memory
    const paths = { key: await child.pathOf(key), calculator: calculator === undefined ? undefined : await child.pathOf(calculator) };
    return child.call({ method: "prove", ...paths, path }, signal, data);
  }

  async verify(texts: ProofTexts & { verificationKeyJson: string }, { signal }: CallOptions): Promise<boolean> {
    return (await this.running().call({ method: "verify", ...texts }, signal)).valid === true;
  }

  async witness(calculator: Source, input: Uint8Array): Promise<Uint8Array> {
    const child = this.running();
    return Buffer.from((await child.call({ method: "witness", calculator: await child.pathOf(calculator) }, undefined, input)).data, "base64");
  }

  async calldata(texts: ProofTexts): Promise<string> {
    return (await this.running().call({ method: "calldata", ...texts })).calldata;
  }

  async close(): Promise<void> {
    await this.child?.close();
  }

  private running(): Child {
    if (!this.child?.alive) this.child = new Child(this.options);
    return this.child;
  }
}
