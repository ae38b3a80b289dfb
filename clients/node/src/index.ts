/** Groth16 proofs of circom circuits, with the calls of snarkjs. */
import { sourceOf } from "./artifacts";
import { MachineError } from "./errors";
import { Local, type LocalOptions } from "./local";
import { Remote, type ServiceOptions } from "./remote";
import { exportSolidityCallData } from "./tools";
import type { Artifact, CallOptions, CircuitSignals, ProofTexts, ProveResult, Transport } from "./types";
import { toJSON } from "./values";

export { type Fault, InputError, MachineError, ProvegraphError, WitnessError } from "./errors";
export type { Artifact, CallOptions, CircuitSignals, Groth16Proof, ProveResult, PublicSignals, SignalValue } from "./types";
export { wtns, zKey } from "./tools";
export type { LocalOptions, ServiceOptions };

/** The calls of snarkjs's `groth16`. Where snarkjs takes a logger, they take options, and ignore a logger. */
export interface Prover {
  /** Calculates the witness of an input and proves it. */
  fullProve(input: CircuitSignals, wasm: Artifact, zkey: Artifact, options?: CallOptions): Promise<ProveResult>;
  /** Proves a witness in the .wtns format. */
  prove(zkey: Artifact, witness: Artifact, options?: CallOptions): Promise<ProveResult>;
  /** Reports whether a proof is valid. It rejects only if an argument is malformed or the prover fails. */
  verify(verificationKey: object, publicSignals: readonly (string | number | bigint)[], proof: object, options?: CallOptions): Promise<boolean>;
  /** Writes a proof as the arguments of a Solidity verifier. It runs on this machine. */
  exportSolidityCallData: typeof exportSolidityCallData;
  /** Frees the private process or the connections. A later call starts them again. */
  close(): Promise<void>;
}

/** Returns a prover that starts a private `provegraph` process with its first call. */
export function local(options: LocalOptions = {}): Prover {
  return proverOf(new Local(options));
}

/**
 * Returns a prover that uses a service, at an http, https or unix: URL. The name of a .zkey,
 * without its directory and extension, selects the service's key and calculator. If you have
 * those files too, the service refuses a call unless its own have the same contents.
 */
export function connect(url: string, options: ServiceOptions = {}): Prover {
  return proverOf(new Remote(url, options));
}

/** A prover with a private process and the default settings, in place of snarkjs's `groth16`. */
export const groth16: Prover = local();

function proverOf(transport: Transport): Prover {
  return {
    fullProve: async (input, wasm, zkey, options) =>
      resultOf(await transport.prove(sourceOf(zkey), sourceOf(wasm), Buffer.from(toJSON(input, "input")), options ?? {})),
    prove: async (zkey, witness, options) => resultOf(await transport.prove(sourceOf(zkey), undefined, sourceOf(witness), options ?? {})),
    verify: async (key, publicSignals, proof, options) =>
      transport.verify({
        verificationKeyJson: toJSON(key, "verificationKey"), publicJson: toJSON(publicSignals, "publicSignals"), proofJson: toJSON(proof, "proof"),
      }, options ?? {}),
    exportSolidityCallData,
    close: () => transport.close(),
  };
}

function resultOf(texts: ProofTexts): ProveResult {
  try {
    return { proof: JSON.parse(texts.proofJson), publicSignals: JSON.parse(texts.publicJson) };
  } catch {
    throw new MachineError("the prover's answer has no readable proof");
  }
}
