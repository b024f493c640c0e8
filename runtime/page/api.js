// Talks to the server, wherever it is mounted.
import { askForKey, savedKey } from "./key.js";

/**
 * @typedef {{name: string, description: string, summary: string, capabilities: string[],
 *   route: string | null, prompt_tokens: number, schema: import("./schema.js").Schema}} Tool
 * @typedef {{tools: Tool[], capabilities: {name: string, description: string}[]}} Catalog
 * @typedef {{path: string, message: string}} Violation
 */

export class ApiError extends Error {
  /** @param {string} message @param {Violation[]} errors */
  constructor(message, errors) {
    super(message);
    this.errors = errors;
  }
}

/**
 * Keeps the digits of an integer that a double would round.
 * @param {string} _key @param {unknown} value @param {{source?: string}} [context] @returns {unknown}
 */
function keepDigits(_key, value, context) {
  const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return isRounded && context?.source ? Reflect.get(JSON, "rawJSON")(context.source) : value;
}

/** @param {string} method @param {string} path after /api/integrations @param {object} [body] @returns {Promise<any>} */
export function integrations(method, path, body) {
  return request(`../api/integrations${path}`, body && JSON.stringify(body), method);
}

/**
 * Gets `path`, or posts the JSON text `body` to it. Asks for a key until the server takes one.
 * @param {string} path relative to /ui/ @param {string} [body] @param {string} [method] @returns {Promise<any>}
 */
export async function request(path, body, method = body === undefined ? "GET" : "POST") {
  const key = savedKey();
  const headers = new Headers({ "Content-Type": "application/json" });
  if (key) headers.set("Authorization", `Bearer ${key}`);
  const options = { headers, method, body };
  const response = await fetch(new URL(`../${path}`, import.meta.url), options).catch(() => {
    throw new ApiError("The server cannot be reached.", []);
  });
  if (response.status === 401) {
    await askForKey(key !== null);
    return request(path, body, method);
  }
  const text = await response.text();
  if (!response.headers.get("Content-Type")?.includes("json")) {
    throw new ApiError(`The server answered with status ${response.status} and no JSON.`, []);
  }
  const reply = JSON.parse(text, keepDigits);
  if (response.ok) return reply;
  const { message = `Status ${response.status}.`, errors = [], request_id: id } = reply.error ?? {};
  throw new ApiError(response.status >= 500 && id ? `${message} (request ${id})` : message, errors);
}

/** @param {unknown} error @returns {string} */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
