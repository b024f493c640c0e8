/** JSON in which no integer is rounded: one past 2^53 is a `bigint`. */

import { randomUUID } from "node:crypto";

/** Stands before a large integer's digits while they pass through `JSON` as a string. */
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");
/** An escape, a quote, or a whole number. Strings are not matched whole, which would overflow on a long one. */
const TOKENS = /\\.|"|-?\d[\d.eE+-]*/g;
/** From here on a number is written with an exponent, and nobody takes it for exact. */
const EXPONENT_FROM = 1e21;

export function parse(text: string): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  let isInString = false;
  const marked = text.replace(TOKENS, (token) => {
    if (token === '"') isInString = !isInString;
    const isLarge = !isInString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
    return isLarge ? `"${MARK}${token}"` : token;
  });
  return JSON.parse(marked, (_key, value: unknown) =>
    typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

/** With `isExact`, it refuses what would not arrive as it was meant. */
export function stringify(whole: unknown, isExact: boolean): string {
  const text = JSON.stringify(whole ?? null, (_key, value: unknown) => {
    if (typeof value === "bigint") return MARK + value;
    if (isExact) refuseInexact(value);
    return value;
  });
  return (text ?? "null").replace(MARKED, "$1");
}

function refuseInexact(value: unknown): void {
  if (value instanceof Map || value instanceof Set) {
    throw new TypeError(`a ${value.constructor.name} is not JSON: use an object or an array`);
  }
  if (typeof value !== "number") return;
  if (!Number.isFinite(value)) throw new RangeError(`${value} is not JSON`);
  if (Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < EXPONENT_FROM) {
    throw new RangeError(`${value} is past 2^53, and may have been rounded: use a bigint or a string`);
  }
}
