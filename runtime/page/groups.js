// The widgets that hold further fields: objects, lists and unions.
import { button, element } from "./dom.js";
import { Field } from "./field.js";
import { caption, isObject, onlyValue } from "./schema.js";

/** @typedef {import("./field.js").Spec} Spec @typedef {import("./field.js").Widget} Widget @typedef {import("./schema.js").Schema} Schema */

// Deeper or optional objects open on request, so that a recursive type ends.
const OPEN_DEPTH = 3;

/** @param {HTMLElement} control @returns {void} */
function announceChange(control) {
  control.dispatchEvent(new Event("input", { bubbles: true }));
}

/** @param {Spec} spec @returns {Widget} */
export function objectWidget({ name, schema, root, required, depth }) {
  /** @type {Map<string, Field>} */
  const children = new Map();
  /** Holds the keys that the schema allows but does not name. @type {Field | undefined} */
  let others;
  const body = element("div");
  const control = element("fieldset", {}, body);
  const staysOpen = required && depth < OPEN_DEPTH;
  let isOpen = false;
  /** @param {boolean} wanted */
  const setOpen = (wanted) => {
    if (wanted === isOpen) return;
    [isOpen, others, toggle.textContent] = [wanted, undefined, `${wanted ? "Unset" : "Set"} ${name}`];
    children.clear();
    if (!wanted) return body.replaceChildren();
    const inner = { root, depth: depth + 1, siblings: children };
    for (const [key, property] of Object.entries(schema.properties ?? {})) {
      children.set(key, new Field({ ...inner, name: key, schema: property, required: Array.isArray(schema.required) && schema.required.includes(key) }));
    }
    if (schema.additionalProperties !== false) others = new Field({ ...inner, name: "Other keys", schema: { type: "object" }, required: false });
    const fields = [...children.values(), ...(others ? [others] : [])];
    body.replaceChildren(...(fields.length ? fields.map(({ node }) => node) : [element("p", { class: "hint" }, "None")]));
  };
  const toggle = button(`Set ${name}`, () => {
    setOpen(!isOpen);
    announceChange(control);
  });
  if (staysOpen) setOpen(true);
  else control.prepend(toggle);
  // Nobody opened it, and the server would take it blank, so blank must be a choice.
  const empty = staysOpen && depth > 0 && !schema.required?.length ? "{}" : undefined;
  const read = () => {
    if (!isOpen) return undefined;
    const members = [...children].flatMap(([key, child]) => {
      const value = child.read();
      return value === undefined ? [] : [`${JSON.stringify(key)}:${value}`];
    });
    const rest = others?.read() ?? "{}";
    if (rest.startsWith("{")) members.push(rest.slice(1, -1).trim());
    else others?.fail("Enter a JSON object.");
    const text = `{${members.filter(Boolean).join(",")}}`;
    return text === empty ? undefined : text;
  };
  /** @param {unknown} value */
  const write = (value) => {
    setOpen(staysOpen || isObject(value));
    const members = new Map(isObject(value) ? Object.entries(value) : []);
    children.forEach((child, key) => child.write(members.get(key)));
    const rest = [...members].filter(([key]) => !children.has(key));
    others?.write(rest.length ? Object.fromEntries(rest) : undefined);
  };
  return { control, children, read, write, empty };
}

/** @param {Spec} spec @returns {Widget} */
export function listWidget({ name, schema, root, depth }) {
  /** @type {Map<string, Field>} */
  const children = new Map();
  const body = element("div");
  /** @param {Field[]} items */
  const renumber = (items) => {
    children.clear();
    items.forEach((item, index) => {
      children.set(`${index}`, item);
      item.label.textContent = `${name}[${index}]`;
    });
  };
  const newItem = () => {
    const item = new Field({ name: `${name} item`, schema: schema.items ?? {}, root, required: true, depth: depth + 1 });
    item.node.append(button("Remove", () => {
      item.node.remove();
      renumber([...children.values()].filter((other) => other !== item));
      announceChange(control);
      add.focus();
    }, `Remove from ${name}`));
    body.append(item.node);
    return item;
  };
  const add = button(`Add to ${name}`, () => {
    const item = newItem();
    renumber([...children.values(), item]);
    announceChange(control);
    item.focus();
  });
  const control = element("fieldset", {}, body, add);
  /** @param {Field} item */
  const readItem = (item) => {
    const value = item.read();
    // Leaving it out would move the server's errors to the wrong items.
    if (value === undefined && item.error.hidden) item.fail("Give this item a value, or remove it.");
    return value;
  };
  const read = () => (children.size ? `[${[...children.values()].map(readItem).join(",")}]` : undefined);
  /** @param {unknown} value */
  const write = (value) => {
    const values = Array.isArray(value) ? value : [];
    body.replaceChildren();
    renumber(values.map(newItem));
    values.forEach((own, index) => children.get(`${index}`)?.write(own));
  };
  return { control, children, read, write, empty: "[]" };
}

/** @param {Schema} schema @param {unknown} value @returns {boolean} whether that alternative's fields can show all of it */
function canShow(schema, value) {
  if (!isObject(value)) {
    const type = Array.isArray(value) ? "array" : typeof value === "object" ? "number" : typeof value;
    return (onlyValue(schema) ?? value) === value && (schema.type === type || (schema.type === "integer" && type === "number"));
  }
  const { properties = {}, required = [], additionalProperties: others } = schema;
  const fits = (/** @type {string} */ key) => (key in properties ? (onlyValue(properties[key]) ?? value[key]) === value[key] : others !== false);
  return schema.type === "object" && required.every((/** @type {string} */ key) => key in value) && Object.keys(value).every(fits);
}

/** @param {Spec} spec @param {Schema[]} listed @returns {Widget} */
export function unionWidget({ name, root, depth }, listed) {
  const branches = [...listed, {}];
  const options = branches.map((branch, index) => new Option(caption(branch), `${index}`));
  const choice = element("select", { "aria-label": `Kind of ${name}` }, new Option("(not set)", ""), ...options);
  const body = element("div");
  /** What was typed into one survives a look at another. @type {Field[]} */
  let fields = [];
  /** Choosing an object opens it, at any depth, and sets what marks it as that alternative. @param {Schema} schema */
  const newField = (schema) => {
    const field = new Field({ name: `${name} value`, schema, root, required: true, depth: Math.min(depth + 1, OPEN_DEPTH - 1) });
    field.widget.children?.forEach((child, key) => child.write(onlyValue(schema.properties?.[key] ?? {})));
    return field;
  };
  const chosen = () => {
    if (!choice.value) return undefined;
    const index = Number(choice.value);
    return (fields[index] ??= newField(branches[index]));
  };
  const show = () => body.replaceChildren(chosen()?.node ?? "");
  choice.addEventListener("change", show);
  const read = () => {
    const [field, value] = [chosen(), chosen()?.read()];
    if (field?.error.hidden && value === undefined) field.fail(`Give it a value, or set the kind of ${name} to (not set).`);
    return value;
  };
  /** @param {unknown} value */
  const write = (value) => {
    const index = listed.findIndex((branch) => canShow(branch, value));
    [fields, choice.value] = [[], value === undefined ? "" : `${index < 0 ? listed.length : index}`];
    chosen()?.write(value);
    show();
  };
  return {
    control: element("fieldset", {}, choice, body), read, write,
    get children() {
      return chosen()?.widget.children;
    },
  };
}
