import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";

import { InputError } from "./errors";
import type { Source } from "./types";

const pieceSize = 16 << 20;
/** A file that changed less than this many milliseconds ago may change again and keep its time. */
const tick = 20n;

const known = new Map<string, { stamp: string; digest: Promise<string> }>();

/**
 * Returns the digest by which a service knows a key or a calculator, or undefined for a mere name.
 * It reads a file again only if that has changed.
 */
export async function digestOf(source: Source): Promise<string | undefined> {
  if (typeof source !== "string") return hashPieces(source.length, (start) => [source.subarray(start, start + pieceSize)]);
  try {
    const now = BigInt(Date.now());
    const file = await stat(source, { bigint: true });
    if (!file.isFile()) return undefined;
    const stamp = [file.dev, file.ino, file.size, file.mtimeNs, file.ctimeNs, now - file.ctimeMs < tick && now].join();
    let entry = known.get(source);
    if (entry?.stamp !== stamp) {
      const read = (start: number): AsyncIterable<Buffer> => createReadStream(source, { start, end: start + pieceSize - 1, highWaterMark: 1 << 20 });
      entry = { stamp, digest: hashPieces(Number(file.size), read) };
      known.set(source, entry);
    }
    return await entry.digest;
  } catch (cause) {
    known.delete(source);
    const { code, message } = cause as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return undefined;
    throw new InputError(`cannot compare a file with the service's: ${message}`, { cause });
  }
}

async function hashPieces(size: number, read: (start: number) => Iterable<Uint8Array> | AsyncIterable<Uint8Array>): Promise<string> {
  let digest = "";
  for (let start = 0; start < size || start === 0; start += pieceSize) {
    const hash = createHash("sha256");
    for await (const part of read(start)) hash.update(part);
    digest += hash.digest("hex");
  }
  return digest;
}
