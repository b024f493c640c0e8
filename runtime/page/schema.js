// Reads what a form needs from a JSON Schema. The server alone decides what is valid.

/** @typedef {Record<string, any>} Schema */

const MAX_HOPS = 32;
const NOTED = {
  format: "format", pattern: "pattern", minimum: "≥", maximum: "≤", exclusiveMinimum: ">", exclusiveMaximum: "<",
  multipleOf: "multiple of", minLength: "min length", maxLength: "max length", minItems: "min items",
  maxItems: "max items", default: "default",
};

/** @param {Schema} root @param {string} reference @returns {Schema | undefined} */
function lookUp(root, reference) {
  if (reference !== "#" && !reference.startsWith("#/")) return undefined;
  try {
    const steps = decodeURIComponent(reference).split("/").slice(1);
    return steps.reduce((schema, step) => schema?.[step.replaceAll("~1", "/").replaceAll("~0", "~")], root);
  } catch {
    return undefined;
  }
}

/**
 * Follows references, and takes null out of the alternatives.
 * @param {Schema} given @param {Schema} root @returns {{schema: Schema, nullable: boolean}}
 */
export function simplify(given, root) {
  let schema = { ...given };
  let nullable = false;
  for (let hop = 0; hop < MAX_HOPS; hop++) {
    const key = ["$ref", "anyOf", "oneOf"].find((name) => name in schema);
    if (!key) break;
    const { [key]: value, ...rest } = schema;
    /** @type {(Schema | undefined)[]} */
    const branches = key === "$ref" ? [lookUp(root, value)] : value;
    const others = branches.filter((branch) => branch?.type !== "null");
    nullable ||= others.length < branches.length;
    // Merging two lists of properties would hide one of them.
    if (others.length !== 1 || !others[0] || (rest.properties && others[0].properties)) break;
    schema = { ...others[0], ...rest };
  }
  if (Array.isArray(schema.type)) {
    nullable ||= schema.type.includes("null");
    const types = schema.type.filter((type) => type !== "null");
    schema.type = types.length === 1 ? types[0] : undefined;
  }
  return { schema, nullable };
}

/** @param {Schema} schema @returns {boolean} whether its parts are more than `properties` or `items` say */
export function isComposed(schema) {
  return ["$ref", "anyOf", "oneOf", "allOf", "if", "patternProperties", "prefixItems"].some((key) => key in schema);
}

/** @param {unknown} value @returns {string} */
export function display(value) {
  return typeof value === "string" && value !== "" ? value : JSON.stringify(value);
}

/** @param {Schema} schema @param {boolean} required @returns {string} such as "required · integer · ≥ 1" */
export function summary(schema, required) {
  const rules = Object.entries(NOTED).filter(([key]) => key in schema).map(([key, word]) => `${word} ${display(schema[key])}`);
  return [...(required ? ["required"] : []), schema.type ?? "JSON", ...rules].join(" · ");
}
