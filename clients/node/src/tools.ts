/** The calls of snarkjs that need no prover. They run on this machine, and ignore a logger. */
import { stat } from "node:fs/promises";

import { sourceOf } from "./artifacts";
import { type Argument, fill, isMemory, run } from "./command";
import { WitnessError } from "./errors";
import { Local } from "./local";
import type { Artifact, CircuitSignals, Source } from "./types";
import { toJSON } from "./values";

/** Takes the calls whose work is less than the start of a command. */
const resident = new Local({});

/** A larger calculator's witness is quicker through a command's pipe than in base64. */
async function isSmall(calculator: Source): Promise<boolean> {
  const size = typeof calculator === "string" ? (await stat(calculator).catch(() => undefined))?.size : calculator.length;
  return size !== undefined && size <= 2 << 20;
}

/** Reports whether a command finds its files valid. */
async function holds(...args: Argument[]): Promise<boolean> {
  try {
    await run(...args);
    return true;
  } catch (error) {
    if (error instanceof WitnessError) return false;
    throw error;
  }
}

/** Returns the hash that a command prints under a heading. */
async function hashOf(...args: Argument[]): Promise<Uint8Array> {
  const printed = (await run(...args)).toString();
  return new Uint8Array(Buffer.from(printed.slice(printed.lastIndexOf(":") + 1).replace(/\s/g, ""), "hex"));
}

export async function exportSolidityCallData(proof: object, publicSignals: readonly (string | number | bigint)[]): Promise<string> {
  return resident.calldata({ publicJson: toJSON(publicSignals, "publicSignals"), proofJson: toJSON(proof, "proof") });
}

export const wtns = {
  /** Calculates the witness of an input, into a path or `{type: "mem"}`. */
  async calculate(input: CircuitSignals, wasm: Artifact, witness: Artifact): Promise<void> {
    const calculator = sourceOf(wasm), text = Buffer.from(toJSON(input, "input"));
    if (isMemory(witness) && await isSmall(calculator)) fill(witness, await resident.witness(calculator, text));
    else await run("witness", { read: calculator }, { read: text, secret: true }, { write: witness, secret: true });
  },
  /** Reports whether a witness satisfies every constraint. */
  check: (r1cs: Artifact, witness: Artifact): Promise<boolean> => holds("check", { read: r1cs }, { read: witness, secret: true }),
};

/** A circuit's ceremony. No call replaces a file of one. */
export const zKey = {
  /** Starts the ceremony, and returns the circuit's hash. */
  newZKey: (r1cs: Artifact, ptau: Artifact, zkey: Artifact): Promise<Uint8Array> => hashOf("zkey", "new", { read: r1cs }, { read: ptau }, { write: zkey }),
  /** Adds a contribution, and returns its hash. Its secrets come from the system's randomness, mixed with the entropy. */
  contribute: (old: Artifact, zkey: Artifact, name = "", entropy = ""): Promise<Uint8Array> =>
    hashOf("zkey", "contribute", `--name=${name}`, "--entropy-file", { read: Buffer.from(entropy), secret: true }, { read: old }, { write: zkey }),
  /** Adds a contribution that follows from a public value in hex, and returns its hash. */
  beacon: (old: Artifact, zkey: Artifact, name: string, beacon: string, exponent: number): Promise<Uint8Array> =>
    hashOf("zkey", "beacon", `--name=${name ?? ""}`, "--", { read: old }, { write: zkey }, beacon, String(exponent)),
  /** Reports whether a key belongs to the circuit and the powers, and whether its contributions are valid. */
  verifyFromR1cs: (r1cs: Artifact, ptau: Artifact, zkey: Artifact): Promise<boolean> => holds("zkey", "verify", { read: r1cs }, { read: ptau }, { read: zkey }),
  exportVerificationKey: async (zkey: Artifact): Promise<object> => JSON.parse((await run("zkey", "export", "verificationkey", { read: zkey }, "-")).toString()),
  /** Returns provegraph's own contract, so it takes no templates. */
  exportSolidityVerifier: async (zkey: Artifact): Promise<string> => (await run("zkey", "export", "solidityverifier", { read: zkey }, "-")).toString(),
};
