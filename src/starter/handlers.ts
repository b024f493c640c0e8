import { defineHandlers } from "./tools.js";

// After an edit of the definitions, renew tools.ts: npx tooldef generate --lang typescript --out .
export const handlers = defineHandlers({
  greet: ({ name }) => `Hello, ${name}!`,
});

handlers.serve();
