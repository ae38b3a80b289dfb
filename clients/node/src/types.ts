type IntegerArray = Int8Array | Uint8Array | Uint8ClampedArray | Int16Array | Uint16Array | Int32Array | Uint32Array | BigInt64Array | BigUint64Array;

export type SignalValue = string | number | bigint | boolean | readonly SignalValue[] | CircuitSignals | IntegerArray;

/** A circuit's input, as in input.json. */
export interface CircuitSignals {
  readonly [signal: string]: SignalValue;
}

/** A path, or a file's contents in one of the forms that snarkjs takes. */
export type Artifact =
  | string
  | Uint8Array
  | { type: "mem"; data?: Uint8Array }
  | { type: "bigMem"; data?: readonly Uint8Array[] }
  | { type: "file"; fileName: string };

export interface Groth16Proof {
  pi_a: string[];
  pi_b: string[][];
  pi_c: string[];
  protocol: string;
  curve: string;
}

export type PublicSignals = string[];

export interface ProveResult {
  proof: Groth16Proof;
  publicSignals: PublicSignals;
}

export interface CallOptions {
  /** Cancels the call and its job. The call then rejects with the signal's reason. */
  signal?: AbortSignal;
  /** With a service, calls that have the same key give the same job. Each call has a random one otherwise. */
  idempotencyKey?: string;
  /** The priority of a service's job. */
  priority?: "low" | "normal" | "urgent";
}

/** The path of a file, or its contents. */
export type Source = string | Uint8Array;

export interface ProofTexts {
  proofJson: string;
  publicJson: string;
}

/** A way to reach a prover. */
export interface Transport {
  /** The input is a witness if there is no calculator. */
  prove(key: Source, calculator: Source | undefined, input: Source, options: CallOptions): Promise<ProofTexts>;
  verify(texts: ProofTexts & { verificationKeyJson: string }, options: CallOptions): Promise<boolean>;
  close(): Promise<void>;
}
