/** Run the tools of a tooldef definition file, with handlers written in TypeScript. */

export type { Context, Credentials } from "./context.js";
export { type ErrorKind, ToolError } from "./errors.js";
export { bind, type Handler, type HandlerSet } from "./handlers.js";
export { type Approver, open, type Options, type Provider, type Tools } from "./tools.js";
