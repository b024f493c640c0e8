// The widgets that hold further fields: objects and lists.
import { button, element } from "./dom.js";
import { Field } from "./field.js";

/** @typedef {import("./field.js").Spec} Spec @typedef {import("./field.js").Widget} Widget */

// Deeper or optional objects open on request, so that a recursive type ends.
const OPEN_DEPTH = 3;

/** @param {Spec} spec @returns {Widget} */
export function objectWidget({ name, schema, root, required, depth }) {
  /** @type {Map<string, Field>} */
  const children = new Map();
  /** Holds the keys that the schema allows but does not name. @type {Field | undefined} */
  let others;
  const body = element("div");
  const control = element("fieldset", {}, body);
  let isOpen = false;
  const open = () => {
    isOpen = true;
    for (const [key, property] of Object.entries(schema.properties ?? {})) {
      const isRequired = Array.isArray(schema.required) && schema.required.includes(key);
      children.set(key, new Field({ name: key, schema: property, root, required: isRequired, depth: depth + 1 }));
    }
    if (schema.additionalProperties !== false) {
      others = new Field({ name: "Other keys", schema: { type: "object" }, root, required: false, depth: depth + 1 });
    }
    const fields = [...children.values(), ...(others ? [others] : [])];
    body.replaceChildren(...(fields.length ? fields.map(({ node }) => node) : [element("p", { class: "hint" }, "None")]));
  };
  const close = () => {
    isOpen = false;
    others = undefined;
    children.clear();
    body.replaceChildren();
  };
  if (required && depth < OPEN_DEPTH) {
    open();
  } else {
    const toggle = button(`Set ${name}`, () => {
      (isOpen ? close : open)();
      toggle.textContent = `${isOpen ? "Unset" : "Set"} ${name}`;
    });
    control.prepend(toggle);
  }
  const read = () => {
    if (!isOpen) return undefined;
    const members = [...children].flatMap(([key, child]) => {
      const value = child.read();
      return value === undefined ? [] : [`${JSON.stringify(key)}:${value}`];
    });
    others?.clearErrors();
    const rest = others?.read() ?? "{}";
    if (rest.startsWith("{")) members.push(rest.slice(1, -1).trim());
    else others?.fail("Enter a JSON object.");
    return `{${members.filter(Boolean).join(",")}}`;
  };
  return { control, children, read };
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
  const add = button(`Add to ${name}`, () => {
    const item = new Field({ name: `${name} item`, schema: schema.items ?? {}, root, required: true, depth: depth + 1 });
    const remove = button("Remove", () => {
      item.node.remove();
      renumber([...children.values()].filter((other) => other !== item));
      add.focus();
    });
    remove.setAttribute("aria-label", `Remove from ${name}`);
    item.node.append(remove);
    body.append(item.node);
    renumber([...children.values(), item]);
    item.focus();
  });
  /** @param {Field} item */
  const readItem = (item) => {
    const value = item.read();
    // Leaving it out would move the server's errors to the wrong items.
    if (value === undefined && item.error.hidden) item.fail("Give this item a value, or remove it.");
    return value;
  };
  const read = () => (children.size ? `[${[...children.values()].map(readItem).join(",")}]` : undefined);
  return { control: element("fieldset", {}, body, add), children, read, empty: "[]" };
}
