// Loads the catalog, and shows the view that the URL's fragment names.
import { messageOf, request } from "./api.js";
import { approvalsView } from "./approvals_view.js";
import { capabilitiesView } from "./capabilities_view.js";
import { connectionsView } from "./connections_view.js";
import { button, element, markCurrent } from "./dom.js";
import { forgetKeyButton, savedKey } from "./key.js";
import { promptView } from "./prompt_view.js";
import { toolsView } from "./tools_view.js";

/**
 * `show` is given what follows the view's name in the fragment.
 * @typedef {{node: HTMLElement, show?: (item: string) => void}} View
 * @type {{name: string, title: string, build: (catalog: import("./api.js").Catalog) => View, view?: View}[]}
 */
const VIEWS = [
  { name: "tools", title: "Tools", build: toolsView },
  { name: "capabilities", title: "Capabilities", build: capabilitiesView },
  { name: "prompt", title: "Prompt", build: promptView },
  { name: "connections", title: "Connections", build: connectionsView },
  { name: "approvals", title: "Approvals", build: approvalsView },
];
const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const nav = /** @type {HTMLElement} */ (document.querySelector("nav"));

/** @param {import("./api.js").Catalog} catalog @returns {void} */
function route(catalog) {
  const [name, item = ""] = location.hash.slice(1).split("/");
  const entry = VIEWS.find((view) => view.name === name) ?? VIEWS[0];
  entry.view ??= entry.build(catalog);
  if (main.firstChild !== entry.view.node) main.replaceChildren(entry.view.node);
  nav.querySelectorAll("a").forEach((link) => markCurrent(link, link.hash === `#${entry.name}`));
  document.title = `${entry.title} · tooldef`;
  // Unlike decodeURIComponent, this takes any text.
  entry.view.show?.(new URLSearchParams(`item=${item}`).get("item") ?? "");
}

/** @returns {Promise<void>} */
async function noticeReloads() {
  const { revision } = await request("revision");
  if (!revision) return;
  const timer = setInterval(async () => {
    if (document.hidden || (await request("revision").catch(() => ({ revision }))).revision === revision) return;
    clearInterval(timer);
    main.before(element("p", { class: "card narrow", role: "status" }, "The tools have changed. ", button("Load them", () => location.reload())));
  }, 3000);
}

/** @returns {Promise<void>} */
async function start() {
  try {
    const catalog = await request("tools");
    const offered = VIEWS.filter(({ name }) => name !== "approvals" || catalog.is_approver);
    nav.replaceChildren(...offered.map(({ name, title }) => element("a", { href: `#${name}` }, title)));
    if (savedKey()) nav.after(forgetKeyButton());
    addEventListener("hashchange", () => route(catalog));
    route(catalog);
    await noticeReloads();
  } catch (error) {
    const message = element("p", { class: "error", role: "alert" }, messageOf(error));
    main.replaceChildren(element("div", { class: "card narrow" }, message, button("Try again", start)));
  }
}

await start();
