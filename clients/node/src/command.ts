import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";

import { absolute, piecesOf, sourceOf } from "./artifacts";
import { errorOf, InputError, MachineError } from "./errors";
import type { Artifact } from "./types";

const bundled = join(__dirname, "..", "bin", "provegraph");

export const program = existsSync(bundled) ? bundled : "provegraph";

/** An argument of the command. A secret's contents travel through a pipe, and other contents through a private directory. */
export type Argument = string | { read: Artifact; secret?: true } | { write: Artifact; secret?: true };

type Memory = Extract<Artifact, { type: "mem" | "bigMem" }>;

/** Runs the command once, and returns its standard output. */
export async function run(...args: Argument[]): Promise<Buffer> {
  const dir = await mkdtemp(join(tmpdir(), "provegraph-"));
  try {
    let input: Uint8Array | undefined;
    const words: string[] = [], results: [Memory, string][] = [];
    for (const arg of args) {
      const own = typeof arg !== "string" && arg.secret ? "-" : join(dir, String(words.length));
      if (typeof arg === "string") {
        words.push(arg);
      } else if ("write" in arg && isMemory(arg.write)) {
        results.push([arg.write, own]);
        words.push(own);
      } else {
        const source = sourceOf("read" in arg ? arg.read : arg.write);
        if (typeof source !== "string") {
          if ("write" in arg) throw new InputError('an output must be a path or {type: "mem"}');
          if (arg.secret) input = source;
          else await writeFile(own, source);
        }
        words.push(typeof source === "string" ? absolute(source) : own);
      }
    }
    const output = await execute(words, input);
    for (const [result, path] of results) fill(result, path === "-" ? output : await readFile(path));
    return output;
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

export function fill(result: Memory, data: Uint8Array): void {
  result.data = result.type === "mem" ? data : piecesOf(data, 1 << 22); // snarkjs's pages
}

export function isMemory(artifact: Artifact): artifact is Memory {
  return ["mem", "bigMem"].includes((artifact as { type?: string })?.type ?? "");
}

async function execute(words: string[], input?: Uint8Array): Promise<Buffer> {
  const child = spawn(program, words, { windowsHide: true });
  const ended = once(child, "close").catch((cause: Error) => {
    throw new MachineError(`cannot start ${program}: ${cause.message}`, { cause });
  });
  child.stdin.on("error", () => undefined).end(input); // the exit says more
  const [[code, signal], output, messages] = await Promise.all([ended, buffer(child.stdout), text(child.stderr)]);
  if (code !== 0) throw errorOf(code === 1 ? "witness" : code === 2 ? "input" : "machine", messages.trim() || `${program} ended with ${signal ?? code}`);
  process.stderr.write(messages); // warnings, and the circuit's log()
  return output;
}
