/** Says what has to change before a failed call can succeed. */
export type Fault = "input" | "witness" | "machine";

/** The base of every error of this package. No message holds a private value. */
export abstract class ProvegraphError extends Error {
  abstract readonly fault: Fault;
  override readonly name: string = this.constructor.name;
}

/** An argument is unusable: a signal is missing, a file is damaged, or the service refuses the request. */
export class InputError extends ProvegraphError {
  readonly fault = "input";
}

/** The input is well formed, but the circuit rejects it. */
export class WitnessError extends ProvegraphError {
  readonly fault = "witness";
}

/** The prover, its card or the network failed, or time ran out. The same call may succeed later. */
export class MachineError extends ProvegraphError {
  readonly fault = "machine";
}

export function errorOf(fault: Fault, message: string): ProvegraphError {
  return new (fault === "input" ? InputError : fault === "witness" ? WitnessError : MachineError)(message);
}
