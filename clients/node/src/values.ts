import { InputError } from "./errors";

const mostLevels = 64;
const integerArray = /^(Big)?(Int|Uint)\d+(Clamped)?Array$/;

/**
 * Writes a value as JSON, and refuses every part whose meaning is not certain. JSON.stringify alone
 * would follow toJSON, which in bn.js gives hexadecimal without a prefix.
 */
export function toJSON(value: unknown, name: string): string {
  return JSON.stringify(plain(value, name, 0));
}

function plain(value: unknown, name: string, level: number): unknown {
  if (typeof value === "string" || typeof value === "boolean" || value === null || Number.isSafeInteger(value)) return value;
  if (typeof value === "bigint") return value.toString();
  if (typeof value === "number") {
    throw new InputError(`${name} has a number that is no integer, or is above 2^53 and has been rounded: pass a bigint or a string`);
  }
  if (level > mostLevels) throw new InputError(`a value contains itself, or has over ${mostLevels} levels`);
  if (Buffer.isBuffer(value)) {
    throw new InputError(`${name} has a Buffer, which may be text, one number or a list: pass a bigint, a string or Array.from(buffer)`);
  }
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (Array.isArray(value) || (ArrayBuffer.isView(value) && integerArray.test(kind))) {
    return Array.from(value as ArrayLike<unknown>, (item) => plain(item, name, level + 1)); // a hole gives undefined
  }
  if ((kind === "Object" || kind === "Module") && typeof (value as { toJSON?: unknown }).toJSON !== "function") {
    return Object.fromEntries(Object.entries(value as object).map(([field, item]) => [field, plain(item, `${name}.${field}`, level + 1)]));
  }
  const type = value === undefined ? "undefined" : (value.constructor?.name ?? kind);
  throw new InputError(`${name} has a value of type ${type}, whose meaning is not certain: pass a bigint, a decimal string, an array or a plain object`);
}
