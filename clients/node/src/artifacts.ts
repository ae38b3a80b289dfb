import { isAbsolute, sep } from "node:path";

import { InputError } from "./errors";
import type { Artifact, Source } from "./types";

export function sourceOf(artifact: Artifact): Source {
  if (typeof artifact === "string" || artifact instanceof Uint8Array) return artifact;
  const source = artifact?.type === "file" ? artifact.fileName : artifact?.type === "bigMem" ? artifact.data && Buffer.concat(artifact.data) : artifact?.data;
  if (!source) throw new InputError("a key, calculator or witness must be a path or a Uint8Array");
  return source;
}

/** Unlike path.resolve, this leaves ".." to the system, for which it may follow a link. */
export function absolute(path: string): string {
  return isAbsolute(path) ? path : process.cwd() + sep + path;
}

/** Node limits a string to 512 MiB, and what is hashed at once to 2 GiB. */
export function piecesOf(data: Uint8Array, size = 16 << 20): Uint8Array[] {
  return Array.from({ length: Math.ceil(data.length / size) }, (_, i) => data.subarray(i * size, (i + 1) * size));
}
