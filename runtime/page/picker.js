// A dialog that lists a provider's items, with search, folders and further pages.
import { integrations } from "./api.js";
import { openDialog } from "./dialog.js";
import { button, element, labelled, messageOf } from "./dom.js";
import { display } from "./schema.js";

/**
 * @typedef {{provider: string | null, resource_type: string, filter: object, display_field: string,
 *   value_field: string, fills?: Record<string, string>, search_enabled: boolean, hierarchy: boolean}} Picker
 * @typedef {Record<string, any>} Item
 */

// A provider that cannot search has its pages filtered one by one, so a search reads on by itself.
const PAGES_AT_ONCE = 30;
const ENOUGH_MATCHES = 20;

/** @param {Item} item @param {string} path @returns {unknown} */
function fieldOf(item, path) {
  return item?.[path] ?? path.split(".").reduce((value, key) => value?.[key], item);
}

/**
 * Enters what is chosen into the fields, and lists as the account that they name.
 * @param {Picker} picker @param {string} name @param {Map<string, import("./field.js").Field>} fields
 * @param {HTMLElement} control @returns {HTMLElement}
 */
export function pickerButton(picker, name, fields, control) {
  const chosen = element("span", { class: "hint" });
  const filled = Object.entries({ ...picker.fills, [name]: picker.value_field });
  const forget = () => (chosen.textContent = "");
  /** @param {Item} item */
  const choose = (item) => {
    for (const [argument, path] of filled) {
      // A field that the item lacks is emptied, so that no half of another item stays.
      fields.get(argument)?.enter(fieldOf(item, path) ?? undefined);
      fields.get(argument)?.node.addEventListener("input", forget);
    }
    chosen.textContent = display(fieldOf(item, picker.display_field));
    control.closest("form")?.addEventListener("reset", forget);
  };
  const open = () => {
    const account = ["connection_id", "integration_resource_id"].map((key) => [key, JSON.parse(fields.get(key)?.read() ?? "null") ?? ""]);
    openPicker(picker, name, Object.fromEntries(account), choose);
  };
  return element("p", { class: "row" }, button("Choose…", open, `Choose ${name}`), chosen);
}

/** @param {Picker} picker @param {string} name @param {Record<string, string>} account @param {(item: Item) => void} choose @returns {void} */
function openPicker(picker, name, account, choose) {
  const search = element("input", { type: "search" });
  const [trail, status] = [element("p", { class: "row" }), element("p", { class: "hint", role: "status" })];
  const list = element("ul", { class: "tools", tabindex: "-1", "aria-label": "Items" });
  const more = button("More", () => load(cursor));
  const dialog = openDialog(`Choose ${name}`, picker.search_enabled ? labelled("Search", search) : "", trail, list, status,
    element("p", { class: "row" }, more, button("Cancel", () => dialog.close())));
  /** @type {Item[]} */
  let folders = [];
  let [cursor, newest, timer] = ["", 0, 0];

  /** @param {Item} item */
  const title = (item) => display(fieldOf(item, picker.display_field) ?? fieldOf(item, picker.value_field)) ?? "";
  /** @param {Item[]} path */
  const enter = (path) => {
    [folders, search.value] = [path, ""];
    list.focus();
    load("");
  };
  /** @param {Item} item */
  const row = (item) => {
    const pick = () => {
      choose(item);
      dialog.close();
    };
    const isFolder = picker.hierarchy && item.is_folder;
    const buttons = isFolder ? [button(`${title(item)}/`, () => enter([...folders, item])), button("Choose", pick, `Choose ${title(item)}`)] : [button(title(item), pick)];
    return element("li", { class: "row" }, ...buttons);
  };
  /** @param {string} from */
  const load = async (from) => {
    // An earlier request may answer later.
    const own = ++newest;
    [more.hidden, status.textContent] = [true, "Loading…"];
    if (!from) list.replaceChildren();
    trail.replaceChildren(...(folders.length ? ["Top", ...folders.map(title)] : []).map((text, depth) => button(text, () => enter(folders.slice(0, depth)))));
    const parent = folders.length ? display(folders.at(-1)?.id) : "";
    const asked = { ...account, search: search.value, parent, filter: JSON.stringify(picker.filter) };
    const wanted = list.children.length + (search.value ? ENOUGH_MATCHES : 1);
    cursor = from;
    try {
      for (let page = 0; page === 0 || (cursor && page < PAGES_AT_ONCE && list.children.length < wanted); page++) {
        const { data, meta } = await integrations("GET", `/${picker.provider}/resources/${picker.resource_type}?${new URLSearchParams({ ...asked, cursor })}`);
        if (own !== newest || !dialog.open) return;
        list.append(...data.map(row));
        cursor = meta.next_cursor === null || meta.next_cursor === "" ? "" : display(meta.next_cursor);
      }
      const nothing = cursor ? "Nothing so far. More reads further pages." : "Nothing here.";
      [more.hidden, status.textContent] = [!cursor, list.children.length ? "" : nothing];
    } catch (error) {
      if (own === newest) [more.hidden, status.textContent] = [!cursor, messageOf(error)];
    }
  };

  search.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => load(""), 250);
  });
  load("");
}
