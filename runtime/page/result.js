// Shows a tool's result: as images or a table where it is one, and always as text.
import { parse } from "./api.js";
import { element, scrolling, table } from "./dom.js";
import { copyButton } from "./listing.js";
import { display, isObject } from "./schema.js";

// Past these, a table is slower and harder to read than the text.
const MAX_ROWS = 500;
const MAX_COLUMNS = 40;
const MAX_CELL_CHARS = 300;

/** @param {any} value @returns {HTMLElement[]} from MCP's blocks, or from a provider's reply */
function images(value) {
  const blocks = Array.isArray(value?.mcp_content) ? value.mcp_content : [value];
  return blocks.flatMap((/** @type {any} */ block) => {
    const part = block?.resource ?? block ?? {};
    const [type, data] = [part.mimeType ?? part.content_type, part.data ?? part.blob ?? part.base64];
    const isImage = /^image\/[\w.+-]+$/.test(type) && typeof data === "string";
    return isImage ? [element("img", { src: `data:${type};base64,${data}`, alt: "An image that the tool gave" })] : [];
  });
}

/** @param {any} value @returns {Record<string, any>[] | undefined} the result itself, or the one list that it wraps */
function rowsOf(value) {
  const lists = isObject(value) && !("mcp_content" in value) ? Object.values(value).filter(Array.isArray) : [value];
  const candidates = isObject(value) ? [value.rows, value.data, value.items, value.results] : [];
  // A record that has one list among its fields is no table.
  const isWrapper = !isObject(value) || (Object.keys(value).length <= 3 && !Object.values(value).some(isObject));
  const rows = candidates.find(Array.isArray) ?? (isWrapper && lists.length === 1 ? lists[0] : undefined);
  return Array.isArray(rows) && rows.every(isObject) ? rows : undefined;
}

/** @param {unknown} value @returns {string} */
function cell(value) {
  const text = value === undefined ? "" : display(value);
  return text.length > MAX_CELL_CHARS ? `${text.slice(0, MAX_CELL_CHARS)}…` : text;
}

/** @param {Record<string, any>[] | undefined} rows @returns {HTMLElement[]} */
function tabulated(rows) {
  if (!rows) return [];
  if (!rows.length) return [element("p", {}, "The result has no rows.")];
  const shown = rows.slice(0, MAX_ROWS);
  const columns = [...new Set(shown.flatMap(Object.keys))];
  if (!columns.length || columns.length > MAX_COLUMNS) return [];
  const count = shown.length < rows.length ? `The first ${shown.length} of ${rows.length} rows` : `${rows.length} ${rows.length > 1 ? "rows" : "row"}`;
  const grid = table(columns, shown.map((row) => columns.map((column) => cell(row[column]))));
  grid.className = "rows";
  return [element("p", { class: "hint" }, count), scrolling("Rows", grid)];
}

/** @param {{text: string, is_json: boolean}} result @returns {HTMLElement[]} */
export function resultNodes({ text, is_json: isJson }) {
  const heading = element("h2", {}, "Result");
  if (isJson ? ["null", "[]", "{}"].includes(text) : !text.trim()) return [heading, element("p", { class: "result" }, "The result is empty.")];
  const value = isJson ? parse(text) : undefined;
  const views = [...images(value), ...tabulated(rowsOf(value))];
  const whole = [scrolling("Result", element("pre", { class: "result" }, text)), copyButton("the result", () => text)];
  return [heading, ...(views.length ? [...views, element("details", {}, element("summary", {}, "As JSON"), ...whole)] : whole)];
}
